import type { MachineConfig } from '../../shared/api/machine-config.js';
import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import type { Disk } from '../../shared/disk/model.js';
import { readDisk } from '../../shared/disk/read.js';
import { checkMachineConfig } from '../../shared/render/check.js';
import type { Input } from '../input/input.js';
import { choosePool, type PoolOptions, renderIn } from '../input/pools.js';
import { passes } from '../input/report.js';

/** One config to look inside, and the disk that it describes. */
export interface Subject {
  config: MachineConfig;
  disk: Disk;
  /** The configs behind it that have redacted parts. */
  redacted: MachineConfig[];
}

/** Read in its own spec version, so it needs no spec 3 form. Undefined, and reported, if it is invalid. */
export function subjectOfConfig(input: Input, config: MachineConfig): Subject | undefined {
  const stopsReading = (found: Diagnostic): boolean => isError(found) && found.code !== 'no-spec3-form';
  const errors = checkMachineConfig(config).filter(stopsReading);
  if (
    !passes(
      input,
      errors.map((error) => input.locate(error, config)),
    )
  )
    return undefined;
  return { config, disk: readDisk(config), redacted: input.redacted.has(config) ? [config] : [] };
}

/** A pool's rendered config or, with no --pool, the input's only config. Undefined, and reported, if it is invalid. */
export function subjectOfInput(input: Input, { pool, osImage }: PoolOptions): Subject | undefined {
  if (!passes(input, input.diagnostics)) return undefined;
  const [only, another] = input.configs;
  if (pool === undefined && only && !another) return subjectOfConfig(input, only);
  const { rendered, sources, diagnostics } = renderIn(input, choosePool(input, pool), osImage);
  if (!passes(input, diagnostics.filter(isError)) || !rendered) return undefined;
  return {
    config: rendered,
    disk: readDisk(rendered),
    redacted: sources.filter((source) => input.redacted.has(source)),
  };
}
