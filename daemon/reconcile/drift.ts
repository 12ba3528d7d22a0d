import type { MachineConfig } from '../../shared/api/machine-config.js';
import { type GateHold, type RepairCount, repairCountOf } from '../../shared/api/node-protocol.js';
import type { Finding, NodeRecord } from '../contract.js';
import { describeDrift } from '../validate/validate.js';
import { type Context, findConfig } from './context.js';
import { callOffDrain, drainTarget } from './gate.js';
import type { OwnNode } from './own-node.js';

const MAX_AUTOMATIC_REPAIRS = 3;
const FORGET_AFTER_MS = 24 * 3_600_000;
const MAX_LISTED_PATHS = 50;
/** A long message is cut at its end, where it says what a repair waits for. */
const MAX_FINDINGS_BEFORE_WAIT = 5;
const OS_FINDINGS = new Set(['kernelArguments', 'osImage', 'extensions', 'kernelType']);

const identityOf = ({ kind, path }: Finding): string => `${kind} ${path}`;

/** An OS that lags behind the files, on a node that is new or whose last daemon stopped short of the reboot. */
function isUnfinishedWork({ node }: Context, current: MachineConfig, finding: Finding): boolean {
  const underWay = node.read('state') === 'Working' || node.read('currentConfig') !== current.metadata.name;
  return underWay && OS_FINDINGS.has(finding.kind);
}

/**
 * The findings that someone's edit must explain. Upstream's daemon can leave a disk half on one config and half on the
 * next, so a path that is right for any config that the node was moving between is not drift.
 */
async function editsAmong(
  context: Context,
  record: NodeRecord,
  current: MachineConfig,
  findings: Finding[],
): Promise<Finding[]> {
  const { node, machine } = context;
  let edits = findings.filter((finding) => !isUnfinishedWork(context, current, finding));
  if (node.read('desiredConfig') === current.metadata.name) return edits;
  for (const name of new Set([node.read('desiredConfig'), node.read('currentConfig'), drainTarget(node.object)])) {
    const other = edits.length > 0 && name !== current.metadata.name && (await findConfig(context, record, name));
    if (!other) continue;
    const wrongThereToo = new Set((await machine.validate(other)).findings.map(identityOf));
    edits = edits.filter((finding) => wrongThereToo.has(identityOf(finding)));
  }
  return edits;
}

async function reportDrift(
  { node, reporter }: Context,
  current: MachineConfig,
  findings: Finding[],
  contested: boolean,
): Promise<void> {
  const found = describeDrift(current.metadata.name, findings);
  const problem = contested
    ? {
        reason: 'AnotherWriter',
        message: `another writer keeps changing this node, so repair stopped after ${MAX_AUTOMATIC_REPAIRS} tries: ${found}`,
      }
    : { reason: 'Drift', message: found };
  const blocksUpdate = node.read('desiredConfig') !== current.metadata.name;
  const event = blocksUpdate ? 'PreflightConfigDriftCheckFailed' : 'ConfigDriftDetected';
  await reporter.fail({ ...problem, severity: 'Error' }, event, {
    ...callOffDrain(node.object),
    disruptionRequested: null,
  });
}

/** A repair that has to wait leaves the node drifted, and it says so. */
export function reportWaitingRepair(
  { node, reporter }: Context,
  config: string,
  edits: Finding[],
  hold: GateHold | undefined,
): Promise<void> {
  const found = describeDrift(config, edits.slice(0, MAX_FINDINGS_BEFORE_WAIT));
  const message = `${found}; the repair is waiting: ${hold?.message ?? 'the controller has not allowed it yet'}`;
  const event = node.read('state') === 'Degraded' ? undefined : 'ConfigDriftDetected';
  return reporter.fail({ reason: 'Drift', message, severity: 'Warning' }, event);
}

/** Validates the disk, and takes all that it shows into the node's status. */
export async function validateCurrent({ machine, reporter }: Context, current: MachineConfig): Promise<Finding[]> {
  const { findings, managedPaths, warnings, unusableKeys } = await machine.validate(current);
  const leftOut = unusableKeys
    .map(({ user, reason }) => `the SSH keys of ${user} are not in place: ${reason}`)
    .join('; ');
  const paths = findings.slice(0, MAX_LISTED_PATHS).map(({ path, kind, detail }) => ({ path, kind, detail }));
  const count = new Set(findings.map(({ path }) => path)).size;
  reporter.note({ warnings, leftOut, drift: count > 0 ? { count, managedPaths, paths } : undefined });
  return findings;
}

/** Repairs a day apart are unrelated. But once the limit has stopped one, only a person or a new config lifts it. */
export function countRepair(earlier: RepairCount | undefined, config: string, now: Date): RepairCount {
  const relevant =
    earlier?.config === config && (earlier.stopped || now.getTime() - Date.parse(earlier.lastAt) < FORGET_AFTER_MS);
  if (relevant && earlier.count >= MAX_AUTOMATIC_REPAIRS) return { ...earlier, stopped: true };
  return { version: 1, config, count: (relevant ? earlier.count : 0) + 1, lastAt: now.toISOString() };
}

/** Counts on the Node before the repair starts, so that the count outlives the reboot that the repair may cause. */
async function claimAutomaticRepair(node: OwnNode, config: string, now: Date): Promise<boolean> {
  const count = countRepair(repairCountOf(node.object), config, now);
  await node.write({ automaticRepairs: JSON.stringify(count) });
  return !count.stopped;
}

export interface DriftCheck {
  /** `repair`: the disk differs, and the next update may put it right. `reported`: it differs, and a person must choose. */
  verdict: 'clean' | 'repair' | 'reported';
  edits: Finding[];
}

export async function checkDrift(
  context: Context,
  record: NodeRecord,
  { force, retrying }: { force: boolean; retrying: boolean },
): Promise<DriftCheck> {
  const { node } = context;
  const { current } = record;
  const findings = current ? await validateCurrent(context, current) : [];
  if (!current || findings.length === 0) return { verdict: 'clean', edits: [] };
  const edits = await editsAmong(context, record, current, findings);
  if (force || node.read('repairRequested')) return { verdict: 'repair', edits };

  const allowed = edits.length === 0 || node.read('driftPolicy') === 'Repair';
  const updating = node.read('desiredConfig') !== current.metadata.name;
  const alreadyCounted = retrying || node.read('disruptionRequested') !== '';
  if (
    allowed &&
    (updating ||
      alreadyCounted ||
      (await claimAutomaticRepair(node, current.metadata.name, new Date(context.clock.now()))))
  )
    return { verdict: 'repair', edits };
  await reportDrift(context, current, findings, allowed);
  return { verdict: 'reported', edits };
}
