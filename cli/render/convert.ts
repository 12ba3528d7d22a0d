import { isA } from '../../shared/api/kinds.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { MachineConfigs } from '../../shared/api/resources.js';
import type { Diagnostic } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import { convertIgnition, TARGET_VERSIONS } from '../../shared/ignition/convert.js';
import { parseIgnition } from '../../shared/ignition/parse.js';
import { isRenderedConfig } from '../../shared/render/sources.js';
import { readInput } from '../input/load.js';
import type { InputOptions } from '../input/options.js';
import { refuseRedacted } from '../input/pools.js';
import { passes } from '../input/report.js';
import { printMessages } from '../output/print.js';
import { count } from '../output/text.js';
import { asWritten, listOf, printObject } from './print.js';

function convertConfig(
  source: MachineConfig,
  version: string,
): { converted: MachineConfig; diagnostics: Diagnostic[] } {
  const converted = { ...source, metadata: asWritten(source.metadata) };
  if (source.spec?.config === undefined) return { converted, diagnostics: [] };
  const parsed = parseIgnition(source.spec.config);
  const { config, diagnostics = [] } = parsed.config ? convertIgnition(parsed.config, version) : {};
  return {
    converted: { ...converted, spec: { ...source.spec, config } },
    diagnostics: [...parsed.diagnostics, ...diagnostics],
  };
}

export async function convert(options: InputOptions & { to: string; output: string }): Promise<void> {
  const version = TARGET_VERSIONS.find((name) => name === options.to || name === `${options.to}.0`);
  if (!version)
    throw new UserError(`cannot convert to spec ${options.to}`, `give one of ${TARGET_VERSIONS.join(', ')}`);
  const input = await readInput(options, { anyName: true });
  if (!passes(input, input.diagnostics)) return;

  const all = input.entries.flatMap(({ object }) => (isA(MachineConfigs, object) ? object : []));
  if (all.length === 0) throw new UserError('the input has no MachineConfig');
  const configs = all.every(isRenderedConfig) ? all : all.filter((config) => !isRenderedConfig(config));
  refuseRedacted(input, configs);
  const results = configs.map((source) => ({ source, ...convertConfig(source, version) }));
  const diagnostics = results.flatMap(({ source, diagnostics }) =>
    diagnostics.map((each) => input.locate({ ...each, config: source.metadata.name }, source)),
  );
  if (!passes(input, diagnostics)) return;

  const leftOut = input.entries.length - configs.length;
  if (leftOut > 0) printMessages([`note: left out ${count(leftOut, 'object')}: other kinds, or rendered configs`]);
  const converted = results.map((result) => result.converted);
  const [only] = converted;
  if (converted.length > 1 || !only) printObject(listOf(converted), options.output);
  else if (input.entries.some(({ bare }) => bare)) printObject(only.spec?.config as object, options.output);
  else printObject(only, options.output);
}
