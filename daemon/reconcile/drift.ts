/** Validates the disk, and tells someone's edits from work that was left unfinished. */
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { stateOf } from '../../shared/api/node-annotations.js';
import { describeDrift, type Finding, type NodeRecord } from '../contract.js';
import { type Context, findConfig } from './context.js';
import type { Known } from './step.js';

const MAX_LISTED_PATHS = 50;
/** A long message is cut at its end, where it says what a repair waits for. */
const MAX_DESCRIBED = 5;
const OS_FINDINGS = new Set(['kernelArguments', 'osImage', 'extensions', 'kernelType']);

const identityOf = ({ kind, path }: Finding): string => `${kind} ${path}`;

/**
 * Upstream's daemon can leave a disk half on one config and half on the next, so a path that is right for any config
 * that the node was moving between is no edit. Nor is an OS that lags behind the files, on a node that is new or whose
 * last daemon stopped short of the reboot.
 */
async function editsAmong(context: Context, record: NodeRecord, name: string, findings: Finding[]): Promise<Finding[]> {
  const { report } = context.reporter;
  const isUnderWay = stateOf(report) === 'Working' || report.current !== name;
  let edits = findings.filter(({ kind }) => !(isUnderWay && OS_FINDINGS.has(kind)));
  if (report.desired === name) return edits;
  for (const other of new Set([report.desired, report.current, report.request?.config ?? ''])) {
    const config = edits.length > 0 && other !== name && (await findConfig(context, record, other));
    if (!config) continue;
    const wrongThereToo = new Set((await context.machine.validate(config)).findings.map(identityOf));
    edits = edits.filter((finding) => wrongThereToo.has(identityOf(finding)));
  }
  return edits;
}

function describe({ metadata }: MachineConfig, findings: Finding[]): string {
  const more = findings.length - MAX_DESCRIBED;
  return describeDrift(metadata.name, findings.slice(0, MAX_DESCRIBED)) + (more > 0 ? `; and ${more} more` : '');
}

export async function checkDisk(context: Context, record: NodeRecord): Promise<NonNullable<Known['disk']>> {
  const { current } = record;
  if (!current) return {};
  const { findings, managedPaths, warnings, notInForce } = await context.machine.validate(current);
  const hide = (text: string): string => context.secrets.hide(text);
  const paths = findings
    .slice(0, MAX_LISTED_PATHS)
    .map(({ path, kind, detail }) => ({ path, kind, detail: hide(detail) }));
  const count = new Set(findings.map(({ path }) => path)).size;
  context.reporter.note({
    warnings: warnings.map(hide),
    drift: count > 0 ? { count, managedPaths, paths } : undefined,
  });
  const leftOut = notInForce.map(({ message }) => hide(message)).join('; ') || undefined;
  if (count === 0) return { leftOut };
  const edits = await editsAmong(context, record, current.metadata.name, findings);
  return { leftOut, drift: hide(describe(current, findings)), edited: edits.length > 0 };
}
