import { setTimeout as sleep } from 'node:timers/promises';
import type { MachineConfig } from '../shared/api/machine-config.js';
import { FORCE_FILE } from '../shared/disk/paths.js';
import { UserError } from '../shared/errors.js';
import { describeAction, reboots } from '../shared/update/actions.js';
import type { UpdatePlan } from '../shared/update/model.js';
import { contextFor, type NodeContext, proxyEnvironment } from './context.js';
import {
  type ManagedNode,
  type NodeRecord,
  type PreparedUpdate,
  type PrepareOptions,
  type RunOptions,
  type RunResult,
  UpdateError,
  type Validation,
} from './contract.js';
import { fileState, forwards, type Step } from './disk/path-state.js';
import { writeOwn } from './disk/write.js';
import type { Files, Host } from './host/host.js';
import { relabel } from './os/systemd.js';
import {
  BOOTSTRAP_ANNOTATIONS,
  CURRENT_CONFIG,
  ENCAPSULATED_CONFIG,
  REBOOT_REQUIRED,
  UNDO_JOURNAL,
  USED_BOOTSTRAP_ANNOTATIONS,
} from './paths.js';
import { type KnownConfig, readBootstrapAnnotations, readCurrent } from './records/config.js';
import { readGuard } from './records/guard.js';
import { readJournal } from './records/journal.js';
import { readState, writeState } from './records/state.js';
import { CLAIMS, EFFECTS } from './resources/index.js';
import { hostHealth } from './resources/services/health.js';
import { disarmGuard } from './transaction/guard/guard.js';
import { newUpdateId, prepare } from './transaction/prepare.js';
import { staleChanges } from './transaction/repairs.js';
import { writeSteps } from './transaction/steps.js';
import { recover, undo } from './transaction/undo.js';
import { beginUpdate, canAbandon, describePending, keepBoot, resumeUpdate } from './transaction/update.js';
import { pathsOf, validateDisk } from './transaction/validate.js';

const LOCK_TRIES = 4;

/** Two that start together may each give way, so each tries again after a pause of its own. */
async function lock(files: Files): Promise<() => void> {
  for (let tries = 1; ; tries++) {
    const outcome = files.lock();
    if ('release' in outcome) return outcome.release;
    if (tries === LOCK_TRIES) {
      throw new UpdateError('Locked', `process ${outcome.heldBy} is already managing this root`, {
        hint: 'Wait for it to end, or stop it. The lock goes with its process.',
      });
    }
    await sleep(10 + Math.random() * 60);
  }
}

async function inspect(node: NodeContext): Promise<NodeRecord> {
  const { files } = node;
  const journal = await recover(node);
  const state = readState(files);
  const { reverted, lastReboot } = state;
  return {
    current: readCurrent(files, node.configs)?.config,
    pending: journal && (await describePending(node, journal)),
    staleBoot: staleChanges(files, state).length > 0,
    onTrial: state.trial !== undefined && !journal,
    forceFile: files.stat(FORCE_FILE) !== undefined,
    rebootRequired: files.stat(REBOOT_REQUIRED) !== undefined,
    guardArmed: readGuard(files)?.attempt,
    reverted: journal ? undefined : reverted,
    bootstrapAnnotations: readBootstrapAnnotations(files),
    lastReboot,
  };
}

async function requireNothingPending(node: NodeContext): Promise<void> {
  const journal = await recover(node);
  if (journal) throw new Error(`the update to ${journal.target} must be resumed or abandoned first`);
}

/** Whether a node that was readied for one plan is ready for the other. */
function covers(approved: UpdatePlan, needed: UpdatePlan): boolean {
  const actions = new Set(['None', ...approved.actions.map(describeAction)]);
  const hasActions = reboots(approved) || needed.actions.every((action) => actions.has(describeAction(action)));
  return hasActions && (approved.drain || !needed.drain);
}

async function apply(node: NodeContext, update: PreparedUpdate, options: RunOptions): Promise<RunResult> {
  await disarmGuard(node);
  await requireNothingPending(node);
  const { journal } = await prepare(node, node.configs.of(update.target), { ...update.options, isFetched: true });
  if (!covers(update.plan, journal.plan)) {
    throw new UpdateError('NodeChanged', `the node changed after the update was planned: ${journal.plan.causes[0]}`);
  }
  // Arguments on trial that the new config keeps must outlast its reboot.
  if (!journal.os) await keepBoot(node);
  return beginUpdate(node, journal, options);
}

async function abandon(node: NodeContext): Promise<boolean> {
  const journal = await recover(node);
  if (!journal) return true;
  if (!(await canAbandon(node, journal))) return false;
  await disarmGuard(node);
  await undo(node, journal);
  return true;
}

/** For a node that upstream or Ignition wrote. It may be run again, so the files that ask for it are renamed last. */
async function adopt(node: NodeContext, known: KnownConfig): Promise<void> {
  const { files } = node;
  const state = readState(files);
  const write = (steps: Step[]): Promise<void> => writeSteps(node, forwards(steps));
  for (const claim of CLAIMS) await claim.adopt?.(node, known.disk, state.ledger, write);
  await writeState(files, state);
  await writeOwn(files, [{ path: CURRENT_CONFIG, state: fileState(known.bytes, 0o600) }]);
  await relabel(node, [CURRENT_CONFIG]);
  if (files.stat(ENCAPSULATED_CONFIG)) files.rename(ENCAPSULATED_CONFIG, `${ENCAPSULATED_CONFIG}.bak`);
  if (files.stat(BOOTSTRAP_ANNOTATIONS)) files.rename(BOOTSTRAP_ANNOTATIONS, USED_BOOTSTRAP_ANNOTATIONS);
}

/** Reads and nothing else, so it takes no lock. */
export function verifyNode(host: Host, config: MachineConfig): Promise<Validation> {
  const node = contextFor(host);
  return validateDisk(node, node.configs.of(config).disk);
}

/** What `prepare` would find, without the lock or any recovery. */
export async function previewUpdate(
  host: Host,
  config: MachineConfig,
  options: PrepareOptions,
): Promise<PreparedUpdate> {
  const { files } = host;
  const journal = readJournal(files, UNDO_JOURNAL) ?? readJournal(files);
  if (journal && (readState(files).completed !== journal.id || files.stat(UNDO_JOURNAL))) {
    throw new UserError(`an update to ${journal.target} is unfinished, so what comes after it cannot be told`);
  }
  const node = contextFor(host);
  const force = files.stat(FORCE_FILE) !== undefined;
  return (await prepare(node, node.configs.of(config), { ...options, force, retry: true, id: newUpdateId() })).update;
}

export async function openNode(host: Host, { log }: Pick<NodeContext, 'log'>): Promise<ManagedNode> {
  const { files } = host;
  const node = contextFor(host, log);
  const release = await lock(files);
  return {
    inspect: () => inspect(node),
    adopt: async (config) => adopt(node, node.configs.of(config)),
    validate: async (config) => validateDisk(node, node.configs.of(config).disk),
    async prepare(target, options = {}) {
      await requireNothingPending(node);
      return (await prepare(node, node.configs.of(target), { ...options, id: newUpdateId() })).update;
    },
    async fetch(update) {
      for (const effect of EFFECTS) await effect.fetch?.(node, update);
      for (const download of update.downloads.splice(0)) await download();
    },
    apply: (update, options = {}) => apply(node, update, options),
    async resume(options = {}) {
      const journal = await recover(node);
      if (!journal) throw new UpdateError('NodeChanged', 'the pending update has been undone');
      return resumeUpdate(node, journal, options);
    },
    abandon: () => abandon(node),
    async disarmGuard() {
      await disarmGuard(node);
      await recover(node);
    },
    async keepBoot() {
      await keepBoot(node);
      const state = readState(files);
      if (state.watchedUnits && !state.confirmed) await writeState(files, { ...state, confirmed: true });
    },
    health: () => hostHealth(node),
    useProxy(proxy) {
      node.environment = proxyEnvironment(proxy);
    },
    watch: (config, onChange) =>
      files.watch(() => [FORCE_FILE, REBOOT_REQUIRED, ...pathsOf(files, node.configs.of(config).disk)], onChange),
    close: async () => release(),
  };
}
