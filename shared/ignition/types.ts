/**
 * Parsed Ignition configs, with the fields that mcfg reads by name; `fields-spec2.ts` and `fields-spec3.ts` list all.
 * A parsed config holds no null and no unknown key. It may share objects with its input, so it is never modified.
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

export interface Spec3Config {
  ignition: {
    version: string;
    config?: { merge?: Resource[]; replace?: Resource };
    [field: string]: unknown;
  };
  kernelArguments?: { shouldExist?: string[]; shouldNotExist?: string[] };
  passwd?: { users?: User[]; groups?: JsonObject[] };
  storage?: {
    files?: Spec3File[];
    directories?: Spec3Directory[];
    links?: Spec3Link[];
    disks?: JsonObject[];
    filesystems?: JsonObject[];
    luks?: JsonObject[];
    raid?: JsonObject[];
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

export interface Spec2Directory extends Spec2Node {
  mode?: number;
}

export interface Spec2Link extends Spec2Node {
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

/** Paths, units and users may repeat; entries apply in order. */
export interface Spec2Config {
  ignition: {
    version: string;
    config?: { append?: Resource[]; replace?: Resource };
    [field: string]: unknown;
  };
  networkd?: { units?: NetworkdUnit[] };
  passwd?: { users?: User[]; groups?: JsonObject[] };
  storage?: {
    files?: Spec2File[];
    directories?: Spec2Directory[];
    links?: Spec2Link[];
    disks?: JsonObject[];
    filesystems?: JsonObject[];
    raid?: JsonObject[];
  };
  systemd?: { units?: Spec2Unit[] };
}

/** A config in the spec that it declares. `version` is that declaration, such as `2.2.0`. */
export type ParsedIgnition =
  { major: 2; version: string; config: Spec2Config } | { major: 3; version: string; config: Spec3Config };
