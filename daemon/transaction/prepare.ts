/** From a node as it is, and a target, to the journal that leads there. Nothing here changes the node. */

import { randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import type { MachineConfigurationSpec } from '../../shared/api/machine-configuration.js';
import { type Diagnostic, describeDiagnostic, isError } from '../../shared/diagnostic.js';
import { harmsToRefuse } from '../../shared/disk/harm.js';
import type { Disk } from '../../shared/disk/model.js';
import { refusalsOf } from '../../shared/disk/refusals.js';
import { errorCode, messageOf } from '../../shared/errors.js';
import type { Change } from '../../shared/update/model.js';
import { planUpdate } from '../../shared/update/plan.js';
import { effectivePolicy } from '../../shared/update/policy.js';
import { checkReconcilable } from '../../shared/update/reconcilable.js';
import type { NodeContext } from '../context.js';
import { type PreparedUpdate, type PrepareOptions, TRIAL_FAILURE, UpdateError } from '../contract.js';
import { Draft } from '../disk/draft.js';
import { findWaiting, noteStrays } from '../disk/originals.js';
import { fileState, PLAIN_DIRECTORY, type Step, sameState } from '../disk/path-state.js';
import { checkWritable } from '../disk/preflight.js';
import { isDirect } from '../disk/write.js';
import { bootOf } from '../os/boot.js';
import { secondsSinceStartup } from '../os/systemd.js';
import { Users } from '../os/users.js';
import { CURRENT_CONFIG, STATE_DIRECTORY } from '../paths.js';
import { type KnownConfig, NO_CONFIG, readCurrent } from '../records/config.js';
import type { EffectRecords, Journal } from '../records/journal.js';
import { type Ledger, MAX_TRIES, readState, type State } from '../records/state.js';
import { CLAIMS, EFFECTS } from '../resources/index.js';
import { type Planning, refusal } from '../resources/resource.js';
import { changesFor, keepEditedCopies, staleChanges } from './repairs.js';
import { inspectFiles, pathsOf } from './validate.js';

/** Sorts by time, since it also names the directory of edited copies. */
export function newUpdateId(): string {
  return `${new Date().toISOString().replace(/[-:]|\.\d+/g, '')}-${randomBytes(3).toString('hex')}`;
}

type Overrides = MachineConfigurationSpec['irreconcilableValidationOverrides'];

function check(from: KnownConfig, to: KnownConfig, overrides: Overrides): Diagnostic[] {
  // A node that was never managed has no FIPS setting to keep; its kernel is asked instead.
  const before = from === NO_CONFIG ? { ...from.config, spec: { fips: to.config.spec?.fips } } : from.config;
  const config = to.config.spec?.config ?? { ignition: { version: to.disk.specVersion } };
  return checkReconcilable(before, { ...to.config, spec: { ...to.config.spec, config } }, overrides);
}

/** Returns the warnings. */
function refuseIrreconcilable(from: KnownConfig, to: KnownConfig, overrides: Overrides): string[] {
  if (from.bytes.equals(to.bytes)) return [];
  const found = check(from, to, overrides);
  const describe = (diagnostic: Diagnostic): string => describeDiagnostic({ ...diagnostic, config: undefined });
  const errors = found.filter(isError).map(describe);
  if (errors.length === 0) return found.map(describe);
  const subject = `can't reconcile config ${from.name || '(none)'} with ${to.name || '(unnamed)'}`;
  throw new UpdateError('Unreconcilable', `${subject}: ${errors.join('; ')}`);
}

/** What a render refuses too. A config may have come from another controller, or from a file. */
function refuseImpossible(disk: Disk): void {
  const [problem] = refusalsOf(disk);
  if (problem) throw refusal(problem.code === 'reserved-path' ? 'ReservedPath' : 'InvalidConfig', problem);
}

function refuseGivenUp({ failures }: State, target: KnownConfig, { force, retry }: PrepareOptions): void {
  if (force || retry || failures?.config !== target.name || failures.count < MAX_TRIES) return;
  const tries = failures.reason === TRIAL_FAILURE ? '' : ` after ${MAX_TRIES} tries`;
  throw new UpdateError(failures.reason, `gave up on ${target.name}${tries}: ${failures.message}`, {
    hint: 'Change the config, or fix the cause and run mcfg repair on the node.',
    retryable: false,
  });
}

const lostConfig = (name: string): string =>
  `${CURRENT_CONFIG} is lost, so the files and OS settings that only ${name || 'that config'} had stay on the node`;

/** `provided` is the ledger of an update whose packages and users are in place. */
type DraftOptions = PreparedUpdate['options'] & { isFetched?: boolean; provided?: Ledger };

function startPlanning(node: NodeContext, current: KnownConfig, target: KnownConfig, options: DraftOptions): Planning {
  const { files } = node;
  const [from, to, state, users] = [current.disk, target.disk, readState(files), new Users(files)];
  const waiting = state.ledger.waiting ? [] : findWaiting(files);
  const ledger = {
    originals: {},
    stock: [],
    inPlace: {},
    waiting,
    ...structuredClone(options.provided ?? state.ledger),
  };
  const drift = inspectFiles(node, from, { users, state }).findings;
  return {
    ...{ node, users, from, to, drift, ledger, state, target, options },
    inherited: current !== NO_CONFIG && ledger.config !== current.name,
    draft: new Draft(files, { ...PLAIN_DIRECTORY, ...users.root }, ledger.created),
    edited: new Set(drift.filter(({ kind }) => kind !== 'password').map(({ path }) => path)),
    warnings: current === NO_CONFIG && ledger.config !== undefined ? [lostConfig(ledger.config)] : [],
    policy: effectivePolicy(options.configuration?.nodeDisruptionPolicy),
    reboot: options.reboot,
    baseline: { ...from },
    extraChanges: [...changesFor(from, drift), ...staleChanges(files, state)],
    ...{ images: [], downloads: [], arriving: { packages: false, users: [] } },
  };
}

/** Releasing everything first makes the result the same whichever configs came before. */
function draftClaims(planning: Planning): void {
  const released = new Map(CLAIMS.toReversed().map((kind) => [kind, kind.release(planning)]));
  for (const kind of CLAIMS) kind.claim(planning, released.get(kind));
  noteStrays(planning, pathsOf(planning.node.files, planning.to));
}

/** A config may contradict itself only on this node, as when a link makes two of its paths one. */
function checkOutcome({ node, users, to, draft, ledger, warnings }: Planning): void {
  const outcome = inspectFiles(node, to, { tree: draft, users, state: { ledger } }, CLAIMS);
  warnings.push(...outcome.warnings);
  if (outcome.findings.length === 0) return;
  const found = outcome.findings.map(({ message }) => message).join('; ');
  throw new UpdateError('PathConflict', `the config cannot hold on this node: ${found}`);
}

function finishDraft(planning: Planning): Pick<Journal, 'steps' | 'record'> {
  const { node, draft, ledger, to, target } = planning;
  draft.makeParents(CURRENT_CONFIG);
  const path = draft.resolve(CURRENT_CONFIG);
  const record = { path, before: draft.stateAt(path), after: fileState(target.bytes, 0o600) };
  const steps = draft.steps();

  const ownDirectory = `${draft.resolve(STATE_DIRECTORY, true)}/`;
  ledger.config = target.name;
  ledger.created = [...draft.created].filter((each) => !`${each}/`.startsWith(ownDirectory));
  ledger.accounts = ledger.accounts.filter(({ user }) => to.accounts.has(user));
  checkOutcome(planning);
  checkWritable(node.files, [...steps, record]);
  return { steps, record };
}

/** Tells the changes whose paths stay as they are on the disk, and have not been touched since before this boot. */
async function bootedChanges(planning: Planning, steps: Step[]): Promise<(change: Change) => boolean> {
  const { node, draft } = planning;
  if (!node.run) return () => false;
  // If systemd cannot say when that was, no path counts as older.
  const bootedAt = Date.now() - 1000 * (await secondsSinceStartup(node.run).catch(() => Number.POSITIVE_INFINITY));
  const written = new Set(steps.flatMap(({ path, before, after }) => (sameState(before, after, false) ? [] : path)));
  const isOld = (path: string): boolean =>
    !written.has(path) &&
    isDirect(node.files, posix.dirname(path)) &&
    (node.files.stat(path)?.changedAt ?? bootedAt) < bootedAt;
  const lookups = CLAIMS.flatMap((claim) => claim.placesOf?.(planning) ?? []);
  return (change) => {
    const places = lookups.flatMap((placesOf) => placesOf(change));
    return places.length > 0 && places.every((path) => isOld(draft.resolve(path)));
  };
}

async function draftUpdate(node: NodeContext, target: KnownConfig, options: DraftOptions): Promise<Prepared> {
  const { id, configuration = {}, force = false } = options;
  const current = readCurrent(node.files, node.configs) ?? NO_CONFIG;
  const planning = startPlanning(node, current, target, options);
  const { to, drift, warnings, ledger, state, baseline, extraChanges, images, downloads, arriving } = planning;
  refuseGivenUp(state, target, options);
  refuseImpossible(to);
  const [harm] = force || current.bytes.equals(target.bytes) ? [] : harmsToRefuse(current.config, target.config);
  if (harm) throw refusal('InvalidConfig', harm);
  warnings.push(...refuseIrreconcilable(current, target, configuration.irreconcilableValidationOverrides));
  const effects: EffectRecords = {};
  for (const effect of EFFECTS)
    if (effect.provide && !options.provided) Object.assign(effects, await effect.plan?.(planning));
  const later = Object.keys(effects).length > 0 && {
    steps: [],
    draftLater: { ledger: structuredClone(ledger), configuration },
  };
  planning.users.isExpected = (name) => arriving.packages || arriving.users.includes(name);
  draftClaims(planning);
  for (const effect of EFFECTS) if (!effect.provide) Object.assign(effects, await effect.plan?.(planning));
  const keptCopies = keepEditedCopies(planning, id);
  const files = finishDraft(planning);

  const isBooted = await bootedChanges(planning, files.steps);
  const plan = planUpdate(baseline, to, {
    policy: planning.policy,
    force,
    reboot: planning.reboot,
    extraChanges,
    isBooted,
  });
  const changed = new Set([...(ledger.changed ?? []), ...plan.changes.map(({ path }) => path)]);
  ledger.changed = [...changed]
    .filter((path) => to.entries.has(path) || to.edits.has(path) || to.units.has(path))
    .sort();
  for (const effect of EFFECTS) await effect.check?.(planning, plan);
  return {
    update: {
      ...{
        from: current.name,
        target: target.config,
        plan,
        fetches: images.length + downloads.length > 0,
        images,
        downloads,
      },
      ...{ warnings, repairs: drift, keptCopies, options },
    },
    journal: {
      ...{ id, from: current.name, target: target.name, boot: bootOf(node.files), plan, force, ...files, ...effects },
      ledger: { before: state.ledger, after: ledger },
      ...later,
    },
  };
}

type Prepared = { update: PreparedUpdate; journal: Journal };

const PATH_ERRORS = new Set(['ELOOP', 'ENAMETOOLONG']);

export function prepare(node: NodeContext, target: KnownConfig, options: DraftOptions): Promise<Prepared> {
  return draftUpdate(node, target, options).catch((error) => {
    throw PATH_ERRORS.has(errorCode(error) ?? '') ? new UpdateError('PathConflict', messageOf(error)) : error;
  });
}
