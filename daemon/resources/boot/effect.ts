/** The OS image, kernel arguments, kernel and extensions, through the node's back end. */

import { isWithin } from '../../../shared/disk/paths.js';
import { messageOf } from '../../../shared/errors.js';
import { isOsChange } from '../../../shared/update/plan.js';
import type { NodeContext } from '../../context.js';
import { asUpdateError, type PreparedUpdate, TRIAL_FAILURE } from '../../contract.js';
import { bootOf } from '../../os/boot.js';
import { NO_CONFIG, readCurrent } from '../../records/config.js';
import { readGuard } from '../../records/guard.js';
import type { Journal } from '../../records/journal.js';
import { activationOf, MAX_TRIES, readState, type State } from '../../records/state.js';
import type { Effect } from '../resource.js';
import { bootedKernelArguments, ourArguments } from './kernel-arguments.js';
import { planOs } from './plan.js';
import { checkOs, isInForce } from './verify.js';

/** They decide how a registry is reached or trusted, and the node's tools read them only from the disk. */
const REGISTRY_SETTINGS = ['/etc/containers', '/etc/docker/certs.d', '/etc/pki', '/etc/ssl', '/etc/hosts', '/etc/mco'];

async function fetch(node: NodeContext, { target, plan, images }: PreparedUpdate): Promise<void> {
  const read = (path: string): Buffer | undefined => {
    const entry = node.configs.of(target).disk.entries.get(path);
    return entry?.kind === 'file' ? entry.contents : node.files.read(path);
  };
  try {
    await node.images?.fetch(images, read);
  } catch (error) {
    const mayWorkLater = plan.changes.some(({ path }) => REGISTRY_SETTINGS.some((each) => isWithin(path, each)));
    if (!mayWorkLater && node.files.stat('/usr/bin/podman')) throw asUpdateError(error);
    node.log.warn({ error: messageOf(error) }, 'the images will be pulled when the update is staged');
  }
}

/** Files can be put back at once, but a deployment that has booted takes another update. */
async function leftInBoot({ files, osTool }: NodeContext, { os }: Journal): Promise<Pick<State, 'bootedOs'>> {
  if (!os || !osTool || (await osTool.booted()).id === os.previous) return {};
  const booted = bootedKernelArguments(files, os.kernelArguments?.named ?? []) ?? [];
  const kernelArguments = os.kernelArguments ? ourArguments(booted, os.kernelArguments) : os.to.kernelArguments;
  return { bootedOs: { ...os.to, kernelArguments } };
}

/** A boot has come since a trial was due, and is without it. A panic, a hang and a power cut all look like that. */
async function failure(node: NodeContext, journal: Journal): Promise<Partial<State> | undefined> {
  const { files, osTool } = node;
  if (!journal.os || !osTool?.trial) return undefined;
  const state = readState(files);
  const wasDue = state.trial === journal.id || (activationOf(state, journal)?.boot ?? bootOf(files)) !== bootOf(files);
  if (!wasDue || (await isInForce(node, journal.os))) return undefined;
  const { target: config, from } = journal;
  const news = [`the kernel arguments of ${config}`, osTool.trial.otherNews?.() ?? []].flat().join(' with ');
  const message = `the node did not stay up on ${news}, and has booted its earlier entry`;
  return {
    reverted: { config, attempt: readGuard(files)?.attempt ?? state.reverted?.attempt ?? '', bootFailed: true },
    failures: { config, count: MAX_TRIES, reason: TRIAL_FAILURE, message },
    lastReboot: { config: from, cause: `the trial boot of ${config} failed` },
  };
}

export const boot: Effect = {
  ...{ plan: planOs, fetch, failure, readBack: checkOs },
  async apply(node, { os, discardsPending }) {
    // A trial that is in force by chance, after a power cut, must be set up again to outlast the coming reboot.
    if (os && (node.osTool?.trial || !(await isInForce(node, os)))) await node.osTool?.stage(os);
    if (discardsPending) await node.osTool?.discard();
  },
  confirm: async (node, { os }) => os && isInForce(node, os),
  record: ({ run, osTool }, { id, os, target, plan }, { failures, osOnlyReported }) => ({
    trial: os && osTool?.trial && id,
    // Going back from a config that did not boot is no reason to try it again.
    failures: failures?.reason === TRIAL_FAILURE && failures.config !== target ? failures : undefined,
    osOnlyReported: (!run && (osOnlyReported || plan.changes.some(isOsChange))) || undefined,
  }),
  keep: async ({ files, configs, osTool }) => osTool?.trial?.keep((readCurrent(files, configs) ?? NO_CONFIG).disk.os),
  async undo(node, journal) {
    if (journal.os) await node.osTool?.discard();
    return leftInBoot(node, journal);
  },
  undoScript: ({ osTool }, { os }) =>
    os && osTool && { commands: osTool.undoScript(os), needsMount: '/boot', restoresAfterBoot: osTool.hasDeployments },
};
