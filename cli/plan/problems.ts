/** What is wrong with a change. What was wrong before it is for `validate`, unless it is an error. */
import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import { onlyIn } from '../../shared/lists.js';
import type { hostsOf } from '../../shared/pipeline/check.js';
import { checkMachineConfig } from '../../shared/render/check.js';
import { checkConfigSet } from '../../shared/render/check-set.js';
import { isRenderedConfig } from '../../shared/render/sources.js';
import type { StaleWarning } from '../input/butane.js';
import type { Input } from '../input/input.js';
import { NOT_READ } from '../input/unevaluated.js';
import type { UnknownInput } from './model.js';

const NOT_EVALUATED = 'not-evaluated';

/** `all` is the cluster with `own` applied. */
export function checkInput(own: Input, all: Input, hostOf: ReturnType<typeof hostsOf>): Diagnostic[] {
  const sources = own.configs.filter((config) => !isRenderedConfig(config));
  const names = new Set<string | undefined>([...sources, ...own.pools].map(({ metadata }) => metadata.name));
  return [
    // What is not evaluated matters only if it changes, which `warnOfUnknown` tells.
    ...own.diagnostics.filter(({ code }) => code !== NOT_EVALUATED && code !== NOT_READ),
    ...sources.flatMap((config) => checkMachineConfig(config).map((found) => own.locate(found, config))),
    ...checkConfigSet(all.configs, all.pools, { hostOf }).filter(
      ({ config, code }) => names.has(config) && code !== 'missing-source',
    ),
  ];
}

/** The same in the base and in the change, whose files lie in other directories and whose lists may have shifted. */
function keyOf({ code, config, path = '', message, sourceDigest }: StaleWarning): string {
  const withoutDirectories = message
    .split(' ')
    .map((word) => (/\.(?:ya?ml|json|bu)\b/i.test(word) ? word.split('/').at(-1) : word));
  return JSON.stringify([code, config, path.replace(/\[\d+\]/g, ''), withoutDirectories, sourceDigest]);
}

/** All errors, and the warnings that `old` lacks. Warnings are counted, so neither list may hold one twice. */
export function introduced(found: Diagnostic[], old: Diagnostic[]): Diagnostic[] {
  const warnings = found.filter((each) => !isError(each));
  return [...found.filter(isError), ...onlyIn(warnings, old, keyOf)];
}

/** So that `--strict` fails on it. */
export function warnOfUnknown({ what, file, line }: UnknownInput): Diagnostic {
  return {
    severity: 'warning',
    code: NOT_EVALUATED,
    message: `${what} may change nodes, but is not evaluated`,
    file,
    line,
  };
}
