import type { Diagnostic } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import type { ObjectResult } from '../../shared/generators/generate.js';
import { isGeneratorObject } from '../../shared/generators/objects.js';
import { checkMachineConfig } from '../../shared/render/check.js';
import { loadDump } from '../input/dump.js';
import { STDIN } from '../input/files.js';
import { identityOf } from '../input/input.js';
import { readInput } from '../input/load.js';
import type { InputOptions } from '../input/options.js';
import { applyChange } from '../input/overlay.js';
import { refuseRedacted, snapshotOfInput } from '../input/pools.js';
import { passes } from '../input/report.js';
import { asWritten, listOf, printObject } from './print.js';

/** These may be in the input only for what other objects take from them. */
const SETTINGS = ['FeatureGate', 'Node'];

/** An object that could not be evaluated is an error here, or the printed List would look complete without its configs. */
function findingsOf({ object, state, reason, diagnostics }: ObjectResult): Diagnostic[] {
  const isMissing = (state === 'Unknown' || state === 'Held') && !SETTINGS.includes(object.kind ?? '');
  return diagnostics.map((each) => (isMissing && each === reason ? { ...each, severity: 'error' } : each));
}

export async function generate(options: InputOptions & { from?: string; output: string }): Promise<void> {
  if (options.from === STDIN && options.filename?.includes(STDIN)) {
    throw new UserError('only one of --from and -f can be standard input');
  }
  const input = await readInput(options, { preferButane: true });
  if (!passes(input, input.diagnostics)) return;
  const fromButane = input.entries.flatMap(({ object, isButane }) => (isButane ? object : []));
  const given = new Set(input.others.filter(isGeneratorObject).map(identityOf));
  if (fromButane.length + given.size === 0) {
    throw new UserError(
      'the input has nothing to generate from',
      'give a Butane file, a KubeletConfig, a mirror set or the like',
    );
  }

  const all = options.from === undefined ? input : applyChange(await loadDump(options.from), input);
  const { generation } = snapshotOfInput(all);
  const results = generation.results.filter(({ object }) => given.has(identityOf(object)));
  const diagnostics = [
    ...fromButane.flatMap((config) => checkMachineConfig(config).map((each) => input.locate(each, config))),
    ...results.flatMap(findingsOf),
  ];
  if (!passes(input, diagnostics)) return;
  const names = new Set(results.flatMap(({ configs }) => configs));
  const generated = generation.configs.filter(({ metadata }) => names.has(metadata.name));
  refuseRedacted(all, generated);
  const configs = [...fromButane, ...generated].map((config) => ({ ...config, metadata: asWritten(config.metadata) }));
  printObject(listOf(configs), options.output);
}
