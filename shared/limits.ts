export const MIB = 1024 * 1024;

/** Bounds on one config, the same in the CLI, the controller and the daemon. */
export const CONFIG_LIMITS = {
  /** Levels of objects and lists. Ignition's own schema needs nine. */
  nesting: 64,
  /** Objects, lists and scalars. More could not fit in a rendered config. */
  values: 500_000,
  /** One file, once decompressed. */
  fileBytes: 32 * MIB,
  /** All the compressed files of one config, source or rendered, once decompressed. */
  decompressedBytes: 64 * MIB,
  /** A rendered config as JSON: etcd's 1.5 MiB, less room for what the API server adds. */
  renderedBytes: 1_570_000,
  /** One value from a Secret. It is sealed into the MachineConfigNode of each node that uses it. */
  secretBytes: 128 * 1024,
  /** Linux's PATH_MAX and NAME_MAX, without the terminator. */
  pathBytes: 4095,
  nameBytes: 255,
  /** Errors, and again warnings, listed for one config. */
  findings: 1000,
} as const;
