/**
 * Parsed Ignition configs, with the fields that mcfg reads by name; `fields-spec2.ts` and `fields-spec3.ts` list all.
 * A parsed config holds no null and no unknown key. Results share its objects, so it is never modified.
 */

export type JsonObject = { [key: string]: unknown };

export interface Owner {
  id?: number;
  name?: string;
}

export interface Resource {
  source?: string;
  compression?: string;
  httpHeaders?: { name: string; value?: string }[];
  verification?: { hash?: string };
}

export interface Dropin {
  name: string;
  contents?: string;
}

export interface Unit {
  name: string;
  contents?: string;
  dropins?: Dropin[];
  enabled?: boolean;
  mask?: boolean;
}

export interface User {
  name: string;
  passwordHash?: string;
  sshAuthorizedKeys?: string[];
  [field: string]: unknown;
}

export interface StorageNode {
  path: string;
  overwrite?: boolean;
  user?: Owner;
  group?: Owner;
}

export interface Spec3File extends StorageNode {
  mode?: number;
  contents?: Resource;
  append?: Resource[];
}

export interface Spec3Directory extends StorageNode {
  mode?: number;
}

export interface Spec3Link extends StorageNode {
  target?: string;
  hard?: boolean;
}

export type Partition = {
  number?: number;
  label?: string;
  guid?: string;
  typeGuid?: string;
  shouldExist?: boolean;
  wipePartitionEntry?: boolean;
  sizeMiB?: number;
  startMiB?: number;
  /** Spec 2 only, in sectors. */
  size?: number;
  start?: number;
};

export type DiskDevice = { device: string; partitions?: Partition[] };

export type Raid = { name: string; level?: string; devices?: string[]; spares?: number };

export type Filesystem = {
  device: string;
  format?: string;
  path?: string;
  label?: string;
  uuid?: string;
  wipeFilesystem?: boolean;
  options?: string[];
  mountOptions?: string[];
};

export type Clevis = {
  custom?: { pin?: string; config?: string; needsNetwork?: boolean };
  tang?: { url: string; thumbprint?: string; advertisement?: string }[];
  tpm2?: boolean;
  threshold?: number;
};

export type Luks = {
  name: string;
  device?: string;
  label?: string;
  keyFile?: Resource;
  clevis?: Clevis;
  cex?: { enabled?: boolean };
};

interface Header {
  version: string;
  proxy?: { httpProxy?: string; httpsProxy?: string; noProxy?: string[] };
  security?: { tls?: { certificateAuthorities?: Resource[] } };
  [field: string]: unknown;
}

export interface Spec3Config {
  ignition: Header & { config?: { merge?: Resource[]; replace?: Resource } };
  kernelArguments?: { shouldExist?: string[]; shouldNotExist?: string[] };
  passwd?: { users?: User[]; groups?: JsonObject[] };
  storage?: {
    files?: Spec3File[];
    directories?: Spec3Directory[];
    links?: Spec3Link[];
    disks?: DiskDevice[];
    filesystems?: Filesystem[];
    luks?: Luks[];
    raid?: Raid[];
  };
  systemd?: { units?: Unit[] };
}

export interface Spec2Node extends StorageNode {
  /** `root`, or the name of an entry in `storage.filesystems`. */
  filesystem?: string;
}

export interface Spec2File extends Spec2Node {
  mode?: number;
  contents?: Resource;
  append?: boolean;
}

interface Spec2Directory extends Spec2Node {
  mode?: number;
}

interface Spec2Link extends Spec2Node {
  target?: string;
  hard?: boolean;
}

/** Empty contents and `mask: false` mean the same as unset. `enabled` beats the older `enable`. */
export interface Spec2Unit extends Unit {
  enable?: boolean;
}

export interface NetworkdUnit {
  name: string;
  contents?: string;
  dropins?: Dropin[];
}

export type Spec2Filesystem = { name: string; mount?: Filesystem & { create?: JsonObject }; path?: string };

/** Paths, units and users may repeat; entries apply in order. */
export interface Spec2Config {
  ignition: Header & { config?: { append?: Resource[]; replace?: Resource } };
  networkd?: { units?: NetworkdUnit[] };
  passwd?: { users?: User[]; groups?: JsonObject[] };
  storage?: {
    files?: Spec2File[];
    directories?: Spec2Directory[];
    links?: Spec2Link[];
    disks?: DiskDevice[];
    filesystems?: Spec2Filesystem[];
    raid?: Raid[];
  };
  systemd?: { units?: Spec2Unit[] };
}

/** A config in the spec that it declares. `version` is that declaration, such as `2.2.0`. */
export type ParsedIgnition =
  { major: 2; version: string; config: Spec2Config } | { major: 3; version: string; config: Spec3Config };
