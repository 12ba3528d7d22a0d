/** Refuses a change of target that no running node could make, or that is known to harm it. */
import { isDeepStrictEqual } from 'node:util';
import { ALLOW_ANNOTATION, allows } from '../api/allow.js';
import { type MachineConfig, NO_CONFIG } from '../api/machine-config.js';
import type { MachineConfigurationSpec } from '../api/machine-configuration.js';
import type { MachineConfigPool, SourceVersion } from '../api/pool.js';
import { type Diagnostic, isError } from '../diagnostic.js';
import { unlessInvalid } from '../disk/harm.js';
import { warnOfLosses } from '../disk/losses.js';
import { readDisk } from '../disk/read.js';
import { Findings } from '../ignition/findings.js';
import { hostFactsOf } from '../known-files/lookup.js';
import type { HostFacts, OsFamily } from '../known-files/model.js';
import { waysBetween } from '../node/reach.js';
import { secretsOf } from '../node/secrets.js';
import type { Snapshot } from '../pool/snapshot.js';
import { asRefusal, refuseHarm, runningConfigs } from '../render/harm.js';
import type { RenderResult } from '../render/render.js';
import { checkReconcilable } from '../update/reconcilable.js';

export interface TargetChange {
  from: MachineConfig;
  to: MachineConfig;
  /** What `from` was made of: the versions on record or, since files have none, the configs themselves. */
  previousSources: (SourceVersion | MachineConfig)[];
  sources: MachineConfig[];
  overrides?: MachineConfigurationSpec['irreconcilableValidationOverrides'];
}

const nameOf = (source: SourceVersion | MachineConfig): string =>
  ('metadata' in source ? source.metadata : source).name;

/** `maybe`: upstream records a source's name, but not its version. */
function hasChanged(
  { metadata, spec }: MachineConfig,
  previous: TargetChange['previousSources'],
): 'yes' | 'maybe' | 'no' {
  const before = previous.find((source) => nameOf(source) === metadata.name);
  if (!before) return 'yes';
  if ('metadata' in before) return isDeepStrictEqual(before.spec, spec) ? 'no' : 'yes';
  if (before.generation === undefined) return 'maybe';
  return before.uid === metadata.uid && before.generation === metadata.generation ? 'no' : 'yes';
}

/** As `checkReconcilable`, but each error names the source that caused it, where that can be told. */
export function checkTargetChange({ from, to, previousSources, sources, overrides }: TargetChange): Diagnostic[] {
  const all = waysBetween(from, to).flatMap((way) => checkReconcilable(way.from, way.to, overrides));
  const found = [...new Map(all.map((diagnostic) => [diagnostic.message, diagnostic])).values()];
  if (!found.some(isError)) return found;

  const suspects = sources.filter((source) => hasChanged(source, previousSources) !== 'no');
  const alone = suspects.flatMap((source) => checkReconcilable(NO_CONFIG, source, overrides));
  const edited = suspects.filter((source) => hasChanged(source, previousSources) === 'yes');
  const removed = previousSources.map(nameOf).filter((name) => !sources.some(({ metadata }) => metadata.name === name));
  const changes = [
    ...edited.map(({ metadata }) => `the change to ${metadata.name}`),
    ...removed.map((name) => `the removal of ${name}`),
  ];
  return found.map((diagnostic) => {
    if (!isError(diagnostic)) return diagnostic;
    const matches = alone.filter(({ message }) => message === diagnostic.message);
    const guilty = matches.findLast(({ config }) => edited.some(({ metadata }) => metadata.name === config));
    // A section that was taken away is in no source any more.
    const blamed = guilty ?? (removed.length === 0 ? matches.at(-1) : undefined);
    if (blamed || changes.length === 0) return blamed ?? diagnostic;
    return { ...diagnostic, config: undefined, message: `${diagnostic.message}, after ${changes.join(' and ')}` };
  });
}

/** A config that the pool has had before is a way back, so a key that was only just added can always be taken away. */
function checkLastKey(
  pool: MachineConfigPool,
  { rendered, sources }: RenderResult,
  running: MachineConfig[],
): Diagnostic[] {
  const from = running.find(({ metadata }) => metadata.name === pool.status?.configuration?.name);
  const had = [...running.map(({ metadata }) => metadata), ...(pool.status?.revisions ?? [])];
  if (!from || !rendered || had.some(({ name }) => name === rendered.metadata.name)) return [];
  const losses = unlessInvalid(() => warnOfLosses(pool.metadata.name, readDisk(from), readDisk(rendered))) ?? [];
  return losses
    .filter(({ code }) => code === 'last-ssh-key' && ![pool, ...sources].some((each) => allows(each, code)))
    .map(asRefusal);
}

/** The pool stays on its config until every Secret can be read, so that no node is given a target which it must refuse. */
function checkSecrets(sources: MachineConfig[], secrets: Snapshot['secrets']): Diagnostic[] {
  return sources
    .filter(({ spec }) => spec?.host)
    .flatMap((source) => {
      const findings = new Findings();
      for (const [name, secret] of secretsOf(source)) {
        const fault = secrets?.present(secret).fault;
        if (fault) findings.root.at('spec').at('host').at('values').at(name).error('missing-secret', fault);
      }
      return findings.diagnostics(source.metadata.name);
    });
}

/**
 * A render's diagnostics, with an error for each harm that would be new to the pool's nodes. `previous` is what they
 * run, where the snapshot does not tell.
 */
export function checkRender(
  { pools, configs, memo, secrets }: Snapshot,
  pool: MachineConfigPool,
  render: RenderResult,
  previous?: MachineConfig,
): Diagnostic[] {
  const unread = checkSecrets(render.sources, secrets);
  if (unread.length > 0) return [...render.diagnostics, ...unread];
  // Its nodes have it already, even if the rendered config has since been deleted.
  if (render.rendered && render.rendered.metadata.name === pool.spec.configuration?.name) return render.diagnostics;
  const running = [...runningConfigs(pool, pools, configs), ...(previous ? [previous] : [])];
  return memo.get(
    pool.metadata.name,
    'harm',
    [render, pool.metadata.annotations?.[ALLOW_ANNOTATION], ...running],
    () => [...refuseHarm(render, running), ...checkLastKey(pool, render, running)],
  );
}

/** What each pool's nodes run. A pool with no nodes goes by the whole cluster's. `os` overrides what they report. */
export function hostsOf(nodes: Snapshot['nodes'], os?: OsFamily): (pool: MachineConfigPool) => HostFacts {
  return ({ metadata }) => {
    const members = nodes.members(metadata.name).list();
    const facts = hostFactsOf(
      (members.length > 0 ? members : nodes.all()).flatMap(({ name }) => nodes.object(name) ?? []),
    );
    return { ...facts, os: os ?? facts.os };
  };
}
