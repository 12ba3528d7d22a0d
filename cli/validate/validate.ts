import { isA, kindOf } from '../../shared/api/kinds.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { MachineConfigs } from '../../shared/api/resources.js';
import { isEmptySelector } from '../../shared/api/selector.js';
import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import { Exit } from '../../shared/exit.js';
import type { OsFamily } from '../../shared/known-files/model.js';
import { hostsOf } from '../../shared/pipeline/check.js';
import { renderOf, targetOf } from '../../shared/pipeline/target.js';
import { findNamed, type Snapshot } from '../../shared/pool/snapshot.js';
import { checkMachineConfig } from '../../shared/render/check.js';
import { checkConfigSet } from '../../shared/render/check-set.js';
import { isRenderedConfig } from '../../shared/render/sources.js';
import type { Operator } from '../../shared/upstream/operator.js';
import { upstreamIrreconcilable, upstreamRefusals, upstreamRenderRefusals } from '../../shared/upstream/refusals.js';
import { policyRefusals } from '../../shared/upstream/releases.js';
import type { Entry, Input } from '../input/input.js';
import { readInput } from '../input/load.js';
import type { InputOptions } from '../input/options.js';
import { releaseOf, snapshotOfInput } from '../input/pools.js';
import { locateAll } from '../input/report.js';
import { diagnosticLines } from '../output/diagnostics.js';
import { colour, printJson, printLines } from '../output/print.js';
import { count } from '../output/text.js';
import { sarifOf } from './sarif.js';

interface ValidateOptions extends InputOptions {
  strict?: boolean;
  operator?: Operator;
  release?: string;
  os?: OsFamily;
  output: string;
}

/** Beside their sources, rendered configs would only repeat what is said of those. */
function configsToCheck({ entries }: Input): Entry[] {
  const configs = entries.filter(({ object }) => isA(MachineConfigs, object));
  const sources = configs.filter(({ object }) => !isRenderedConfig(object));
  return sources.length > 0 ? sources : configs;
}

function checkEntry(
  { object, redacted, bare }: Entry,
  input: Input,
  { operator, release }: ValidateOptions,
): Diagnostic[] {
  const ofUpstream = operator === 'upstream' && !isRenderedConfig(object) ? upstreamRefusals(object, release) : [];
  const found = [...checkMachineConfig(object), ...ofUpstream].filter(
    ({ path }) => !(bare && path?.startsWith('metadata')),
  );
  if (redacted) {
    found.push({
      severity: 'warning',
      code: 'redacted',
      config: object.metadata.name,
      message: 'its redacted parts are unknown, and were not checked',
    });
  }
  return found.map((diagnostic) => input.locate(diagnostic, object));
}

/**
 * Why the controller would keep a pool on its old target, beyond what is wrong with its sources. Only a pool from a
 * cluster has a target to move from. Other files may be part of a repository, so their pools are not held to that.
 */
function checkTarget(snapshot: Snapshot, pool: MachineConfigPool): Diagnostic[] {
  if (!pool.spec.configuration?.name && !isEmptySelector(pool.spec.machineConfigSelector)) return [];
  const { failure, diagnostics } = targetOf(snapshot, pool, new Date());
  if (!failure) return [];
  if (diagnostics.some(isError)) return diagnostics.filter(isError);
  return [{ severity: 'error', code: 'no-target', config: pool.metadata.name, path: 'spec', message: failure.message }];
}

/** As `checkTarget`, for what only upstream's controller would refuse. */
function checkUpstreamTarget(snapshot: Snapshot, pool: MachineConfigPool, release?: string): Diagnostic[] {
  const current = findNamed(snapshot.configs, pool.spec.configuration?.name);
  if (!current) return [];
  const { rendered, sources } = renderOf(snapshot, pool);
  const overrides = snapshot.configuration?.spec?.irreconcilableValidationOverrides;
  return [
    ...upstreamRenderRefusals(pool.metadata.name, sources, current, release),
    ...(rendered ? upstreamIrreconcilable(current, rendered, overrides) : []),
  ];
}

/** A config that was generated here has no lines, so what is said of it stands at the object that it was made from. */
function locateGenerated(diagnostic: Diagnostic, { generation }: Snapshot, input: Input): Diagnostic {
  const source = generation.results.find(({ configs }) => configs.includes(diagnostic.config ?? ''));
  if (!source) return diagnostic;
  const { file, line } = input.locate({ ...diagnostic, path: undefined }, source.object);
  return { ...diagnostic, file, line };
}

export async function validate(options: ValidateOptions): Promise<void> {
  const input = await readInput(options);
  const configs = configsToCheck(input);
  const snapshot = snapshotOfInput(input);
  const release = options.release ?? releaseOf(input);
  const ofUpstream = (): Diagnostic[] => [
    ...input.pools.flatMap((pool) => checkUpstreamTarget(snapshot, pool, release)),
    ...policyRefusals(input.configuration, release).map((each) => input.locate(each, input.configuration)),
  ];
  const found = [
    ...input.diagnostics,
    ...configs.flatMap((entry) => checkEntry(entry, input, { ...options, release })),
    // A repository lacks the cluster's base configs, which is no fault in it.
    ...snapshot.generation.diagnostics.filter(({ code }) => code !== 'no-base-config'),
    ...checkConfigSet(snapshot.configs, snapshot.pools, {
      refusesHarm: true,
      hostOf: hostsOf(snapshot.nodes, options.os),
    }).map((each) => locateGenerated(each, snapshot, input)),
    ...input.pools.flatMap((pool) => checkTarget(snapshot, pool)),
    ...(options.operator === 'upstream' ? ofUpstream() : []),
  ];
  const declares = input.entries.some(({ object }) => kindOf(object)?.role === 'declared');
  if (!declares && !found.some(isError)) {
    found.push({ severity: 'warning', code: 'no-configs', message: 'the input has no MachineConfig' });
  }
  const diagnostics = locateAll(input, found);
  const errors = diagnostics.filter(isError).length;
  const warnings = diagnostics.length - errors;
  const valid = errors === 0 && !(options.strict && warnings > 0);
  if (!valid) process.exitCode = Exit.finding;

  if (options.output === 'sarif') printJson(sarifOf(diagnostics, options.filename?.[0] ?? '.'));
  else if (options.output === 'json') {
    printJson({ valid, configs: configs.length, errors, warnings, diagnostics: diagnostics.map(withEveryField) });
  } else {
    const summary = `${count(configs.length, 'config')} checked: ${count(errors, 'error')}, ${count(warnings, 'warning')}.`;
    printLines([...diagnostics.flatMap((diagnostic) => diagnosticLines(diagnostic, colour)), summary]);
  }
}

/** So that a script need not ask whether a key is there. */
function withEveryField({ severity, code, message, hint, config, path, file, line }: Diagnostic): object {
  return {
    severity,
    code,
    message,
    hint: hint ?? '',
    config: config ?? '',
    path: path ?? '',
    file: file ?? '',
    line: line ?? null,
  };
}
