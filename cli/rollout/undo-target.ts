import type { MachineConfigPool, Revision } from '../../shared/api/pool.js';
import { UserError } from '../../shared/errors.js';
import { recordsVersions } from '../../shared/status/config-holding.js';
import { pinOf } from '../../shared/status/pool-holds.js';
import type { Suggest } from '../cluster/suggest.js';

/**
 * The revision to pin: the one that `to` gives by number or name, or else the one before the present one. A second undo
 * so goes further back, never forward to what the first one escaped.
 */
export function undoTarget(pool: MachineConfigPool, to: string | undefined, suggest: Suggest): Revision {
  const subject = `mcp/${pool.metadata.name}`;
  if (!recordsVersions(pool)) {
    throw new UserError(
      `${subject} has no history to go back in`,
      "Undo needs mcfg's controller, which has not run this pool.",
    );
  }
  const revisions = pool.status?.revisions ?? [];
  const present = pinOf(pool) ?? revisions.at(-1)?.name;
  const earlier = revisions.slice(
    0,
    Math.max(
      0,
      revisions.findLastIndex(({ name }) => name === present),
    ),
  );
  const found =
    to === undefined
      ? earlier.findLast(({ name }) => name !== present && name !== pool.status?.halt?.config)
      : revisions.findLast(({ revision, name }) => name === to || String(revision) === to);
  if (found) return found;
  const problem = to === undefined ? 'no earlier revision' : `no revision "${to}"`;
  throw new UserError(
    `${subject} has ${problem}`,
    `See its revisions with: ${suggest.reading('rollout', 'history', subject)}`,
  );
}
