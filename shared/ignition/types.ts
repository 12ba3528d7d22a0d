/**
 * Parsed Ignition configs, as the tables in `fields-spec2.ts` and `fields-spec3.ts` describe them.
 * A parsed config holds no null and no unknown key. Results share its objects, so it is never modified.
 */
import type { ValueOf } from './fields.js';
import type { SPEC2 } from './fields-spec2.js';
import type { SPEC3 } from './fields-spec3.js';

export type JsonObject = { [key: string]: unknown };

type Versioned = { ignition: { version: string } };

export type Spec3Config = ValueOf<typeof SPEC3> & Versioned;
/** Paths, units and users may repeat; entries apply in order. */
export type Spec2Config = ValueOf<typeof SPEC2> & Versioned;

/** A config in the spec that it declares. `version` is that declaration, such as `2.2.0`. */
export type ParsedIgnition =
  { major: 2; version: string; config: Spec2Config } | { major: 3; version: string; config: Spec3Config };

/** An entry of one of the lists in a section. */
type Entry<Section, List extends keyof NonNullable<Section>> =
  NonNullable<NonNullable<Section>[List]> extends (infer Item)[] ? Item : never;

export type Spec3File = Entry<Spec3Config['storage'], 'files'>;
export type Spec3Directory = Entry<Spec3Config['storage'], 'directories'>;
export type Spec3Link = Entry<Spec3Config['storage'], 'links'>;
export type Filesystem = Entry<Spec3Config['storage'], 'filesystems'>;
export type Luks = Entry<Spec3Config['storage'], 'luks'>;
export type Raid = Entry<Spec3Config['storage'], 'raid'>;
export type Unit = Entry<Spec3Config['systemd'], 'units'>;
export type Dropin = Entry<Unit, 'dropins'>;
export type Resource = Entry<Spec3File, 'append'>;
export type Clevis = NonNullable<Luks['clevis']>;
export type StorageNode = Omit<Spec3Directory, 'mode'>;
export type Owner = NonNullable<StorageNode['user']>;

export type Spec2File = Entry<Spec2Config['storage'], 'files'>;
export type Spec2Filesystem = Entry<Spec2Config['storage'], 'filesystems'>;
/** Empty contents and `mask: false` mean the same as unset. `enabled` beats the older `enable`. */
export type Spec2Unit = Entry<Spec2Config['systemd'], 'units'>;
export type NetworkdUnit = Entry<Spec2Config['networkd'], 'units'>;
/** `filesystem` is `root`, or the name of an entry in `storage.filesystems`. */
export type Spec2Node = StorageNode & Pick<Spec2File, 'filesystem'>;

// These have the fields of both specs. A partition's `size` and `start` are spec 2's, in sectors.
export type User = Entry<Spec3Config['passwd'], 'users'> & JsonObject;
export type DiskDevice = Entry<Spec2Config['storage'], 'disks'>;
export type Partition = Entry<DiskDevice, 'partitions'>;
