/** From a node as it is, and a target, to the journal that leads there. Nothing here changes the node. */
import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { errorCode, messageOf } from '../../shared/errors.js';
import { planUpdate } from '../../shared/update/plan.js';
import type { NodeContext } from '../context.js';
import { type PreparedUpdate, type PrepareOptions, UpdateError } from '../contract.js';
import { Users } from '../os/accounts.js';
import { bootOf } from '../os/boot.js';
import { CURRENT_CONFIG, IGNITION_PRESET, STATE_DIRECTORY } from '../paths.js';
import { type KnownConfig, NO_CONFIG, readCurrent } from '../records/config.js';
import type { Journal, PasswordChange } from '../records/journal.js';
import { ABSENT, fileState, PLAIN_DIRECTORY, type Step } from '../records/path-state.js';
import { MAX_TRIES, readState, type State, TRIAL_FAILURE } from '../records/state.js';
import { inspectFiles } from '../validate/validate.js';
import { claimKeys, editShadow, planPasswords, recordAccounts, releaseKeys } from './accounts.js';
import { Draft, type Planning } from './draft.js';
import { claimEntries, releaseEntries, settledPaths } from './entries.js';
import { findWaiting, noteStrays } from './originals.js';
import { planOs } from './os.js';
import { checkWritable } from './preflight.js';
import { refuseImpossible, refuseIrreconcilable, refuseMissingUnits, refuseStripping } from './refusals.js';
import { changesFor, keepEditedCopies, staleChanges } from './repairs.js';
import { claimUnits, releaseUnits } from './units.js';

/** Sorts by time, since it also names the directory of edited copies. */
export function newUpdateId(): string {
  return `${new Date().toISOString().replace(/[-:]|\.\d+/g, '')}-${randomBytes(3).toString('hex')}`;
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

function startPlanning(node: NodeContext, state: State, current: KnownConfig, target: KnownConfig): Planning {
  const [from, to] = [current.disk, target.disk];
  const users = new Users(node.files);
  const names = [...new Set([...from.accounts.keys(), ...to.accounts.keys()])];
  const ledger = {
    originals: {},
    waiting: state.ledger.waiting ? [] : findWaiting(node.files),
    ...structuredClone(state.ledger),
    accounts: recordAccounts(node.files, users, state.ledger, from, names),
  };
  const drift = inspectFiles(node, from, { users, state: { ...state, ledger } }).findings;
  for (const record of ledger.accounts) {
    if (!isDeepStrictEqual(from.accounts.get(record.user), to.accounts.get(record.user))) record.managed = true;
  }
  return {
    ...{ node, users, from, to, drift, ledger },
    inherited: current !== NO_CONFIG && ledger.config !== current.name,
    draft: new Draft(node.files, { ...PLAIN_DIRECTORY, ...users.root }, ledger.created),
    edited: new Set(drift.filter(({ kind }) => kind !== 'password').map(({ path }) => path)),
    warnings: current === NO_CONFIG && ledger.config !== undefined ? [lostConfig(ledger.config)] : [],
  };
}

/** Letting go of everything first makes the result the same whichever configs came before. */
function draftDisk(planning: Planning): void {
  const settled = settledPaths(planning);
  // It repeats the node's first config, and would go on excusing units that are no longer as the config says.
  if (planning.inherited && !planning.to.entries.has(IGNITION_PRESET)) planning.draft.set(IGNITION_PRESET, ABSENT);
  releaseUnits(planning);
  const keyAccounts = releaseKeys(planning);
  releaseEntries(planning, settled);
  claimEntries(planning, settled);
  claimKeys(planning, keyAccounts);
  claimUnits(planning);
  noteStrays(planning);
}

/** A running node's passwords go through chpasswd, which takes the locks; the draft is edited only after that. */
function stepsOf({ node, draft }: Planning, passwords: PasswordChange[]): Step[] {
  const withoutShadow = draft.steps();
  for (const change of passwords) editShadow(draft, change);
  return node.run ? withoutShadow : draft.steps();
}

/** A config may contradict itself only on this node, as when a link makes two of its paths one. */
function checkOutcome({ node, users, to, draft, ledger, warnings }: Planning): void {
  const outcome = inspectFiles(node, to, { tree: draft, users, state: { ledger } });
  warnings.push(...outcome.warnings);
  if (outcome.findings.length === 0) return;
  const found = outcome.findings.map(({ message }) => message).join('; ');
  throw new UpdateError('PathConflict', `the config cannot hold on this node: ${found}`);
}

function planFiles(
  planning: Planning,
  target: KnownConfig,
  id: string,
): Pick<Journal, 'steps' | 'record' | 'passwords'> & Pick<PreparedUpdate, 'keptCopies'> {
  const { node, draft, ledger, to } = planning;
  draftDisk(planning);
  const passwords = planPasswords(planning);
  const keptCopies = keepEditedCopies(planning, id);
  draft.makeParents(CURRENT_CONFIG);
  const path = draft.resolve(CURRENT_CONFIG);
  const record = { path, before: draft.stateAt(path), after: fileState(target.bytes, 0o600) };
  const steps = stepsOf(planning, passwords);

  const ownDirectory = `${draft.resolve(STATE_DIRECTORY, true)}/`;
  ledger.config = target.name;
  ledger.created = [...draft.created].filter((each) => !`${each}/`.startsWith(ownDirectory));
  ledger.accounts = ledger.accounts.filter(({ user }) => to.accounts.has(user));
  checkOutcome(planning);
  checkWritable(node.files, [...steps, record]);
  return { steps, record, passwords: node.run ? passwords : [], keptCopies };
}

async function plan(node: NodeContext, target: KnownConfig, options: PreparedUpdate['options']): Promise<Prepared> {
  const { id, configuration, force = false, reboot } = options;
  const state = readState(node.files);
  const current = readCurrent(node.files, node.configs) ?? NO_CONFIG;
  refuseGivenUp(state, target, options);
  refuseImpossible(target.disk);
  const planning = startPlanning(node, state, current, target);
  const { from, to, drift, warnings, ledger } = planning;
  warnings.push(...refuseIrreconcilable(current, target, configuration?.irreconcilableValidationOverrides));
  const os = await planOs(node, state.bootedOs ?? from.os, to.os);
  const { keptCopies, ...files } = planFiles(planning, target, id);
  await refuseStripping(planning, target.name, options);

  const policy = configuration?.nodeDisruptionPolicy;
  const extraChanges = [...changesFor(from, drift), ...staleChanges(node.files, state), ...os.needed];
  const plan = planUpdate({ ...from, os: os.from }, to, { policy, force, reboot, extraChanges });
  await refuseMissingUnits(planning, plan, policy);
  const images = (os.change && (await node.osTool?.imagesFor(os.change))) ?? [];
  return {
    update: {
      ...{ from: current.name, target: target.config, plan, fetches: images.length > 0, images },
      ...{ warnings, repairs: drift, keptCopies, options },
    },
    journal: {
      ...{ id, from: current.name, target: target.name, boot: bootOf(node.files), plan, force, ...files },
      os: os.change,
      discardsPending: os.discardsPending,
      ledger: { before: state.ledger, after: ledger },
    },
  };
}

export interface Prepared {
  update: PreparedUpdate;
  journal: Journal;
}

const PATH_ERRORS = new Set(['ELOOP', 'ENAMETOOLONG']);

export function prepare(node: NodeContext, target: KnownConfig, options: PreparedUpdate['options']): Promise<Prepared> {
  return plan(node, target, options).catch((error) => {
    throw PATH_ERRORS.has(errorCode(error) ?? '') ? new UpdateError('PathConflict', messageOf(error)) : error;
  });
}
