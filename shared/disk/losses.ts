/** What a node should not lose by accident: the units that make it a node, and the last way to log in. */
import type { Diagnostic } from '../diagnostic.js';
import { HINTS } from '../ignition/codes.js';
import type { Disk } from './model.js';
import { SYSTEMD_DIRECTORY } from './paths.js';

/** A node needs one unit of each group. */
export const NODE_SERVICES: Readonly<Record<string, readonly string[]>> = {
  kubelet: ['kubelet.service'],
  'container runtime': ['crio.service', 'containerd.service', 'docker.service', 'cri-docker.service'],
};

/**
 * The services for which `from` writes a unit file, and `to` neither writes one nor masks it on purpose. The OS may
 * have a unit of its own, which only the node can tell.
 */
export function lostNodeUnits(from: Disk, to: Disk): { service: string; unit: string }[] {
  const entryOf = ({ entries }: Disk, unit: string): string | undefined =>
    entries.get(`${SYSTEMD_DIRECTORY}/${unit}`)?.kind;
  return Object.entries(NODE_SERVICES).flatMap(([service, units]) => {
    const unit = units.find((each) => entryOf(from, each) === 'file');
    return unit && !units.some((each) => entryOf(to, each)) ? [{ service, unit }] : [];
  });
}

const hasKeys = ({ accounts, entries }: Disk): boolean =>
  [...accounts.values()].some(({ sshKeys }) => sshKeys.length > 0) ||
  [...entries.values()].some(
    (entry) => entry.kind === 'file' && entry.contents.length > 0 && entry.path.includes('/.ssh/authorized_keys'),
  );

/** For nodes of `pool` that go from one rendered config to another. `ownerOf` names the source of a unit in `from`. */
export function warnOfLosses(
  pool: string,
  from: Disk,
  to: Disk,
  ownerOf?: (unit: string) => string | undefined,
): Diagnostic[] {
  const warning = (code: 'lost-node-unit' | 'last-ssh-key', message: string): Diagnostic => ({
    severity: 'warning',
    code,
    config: pool,
    message,
    hint: HINTS[code],
  });
  const found = lostNodeUnits(from, to).map(({ service, unit }) => {
    const owner = ownerOf?.(unit);
    const cause = owner
      ? `${owner} gave it, and was deleted, edited or is not selected`
      : 'no config that it selects gives it';
    const effect = `A node whose OS has no ${service} unit of its own refuses the update`;
    return warning('lost-node-unit', `nodes of pool ${pool} would lose ${unit}: ${cause}. ${effect}`);
  });
  if (hasKeys(from) && !hasKeys(to))
    found.push(warning('last-ssh-key', `nodes of pool ${pool} would lose their last SSH key`));
  return found;
}
