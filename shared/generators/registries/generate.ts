/** The one registries config of each built-in pool, which several objects share. */
import type { MachineConfig } from '../../api/machine-config.js';
import type { MachineConfigPool } from '../../api/pool.js';
import { parseJson } from '../../ignition/json.js';
import { type Files, filesOf, parseToml } from '../files.js';
import type { KubeletBases } from '../kubelet/base.js';
import { BUILT_IN_LABEL, baseRoleOf } from '../objects.js';
import { madeFrom, olderName, recordOf } from '../record.js';
import { listSome, type Report, reportNoBase } from '../report.js';
import { changedSettings } from '../settings.js';
import type { Workspace } from '../workspace.js';
import { MIRROR_KINDS } from './mirrors.js';
import { POLICY_JSON } from './policy.js';
import { readRegistryRules, registryFiles } from './registries.js';
import { repositoryOf } from './scopes.js';

const isBuiltIn = (pool: MachineConfigPool): boolean =>
  pool.metadata.labels?.[BUILT_IN_LABEL] === '' || pool.metadata.name === baseRoleOf(pool);

/** What the stored config would lose because an object that it was made from is not in the input. */
function lostSettings(workspace: Workspace, stored: MachineConfig, files: Files): string[] {
  const isAccountedFor = (label: string): boolean =>
    workspace.reports.some((each) => each.label === label) || workspace.isGone(label, stored);
  if (recordOf(stored) && madeFrom(stored).every(isAccountedFor)) return [];
  return Object.entries(filesOf(stored)).flatMap(([path, text]) => {
    const changes = changedSettings(path, text, files[path]);
    if (!changes) return path in files ? [] : path;
    // A change in the order of mirrors is no loss. A mirror that goes is found by its own key.
    const isLost = ({ key, from, to = '' }: (typeof changes)[number]): boolean =>
      from !== undefined && !key.endsWith(' order') && from.split(', ').some((part) => !to.includes(part));
    return changes.filter(isLost).map(({ key }) => key);
  });
}

export const POLICY_KINDS = ['ClusterImagePolicy', 'ImagePolicy'];

export function generateRegistries(all: Report[], workspace: Workspace, bases: KubeletBases): void {
  const [[image], mirrorSets] = [workspace.live('Image'), workspace.live(...Object.keys(MIRROR_KINDS))];
  const policies = workspace.live(...POLICY_KINDS).filter((report) => {
    if (bases.hasGate('SigstoreImageVerification', report)) return true;
    return report.stop('NotApplicable', 'gate-off', 'has no effect without the SigstoreImageVerification feature gate');
  });
  const reports = [...(image ? [image] : []), ...mirrorSets, ...policies];
  const pools = workspace.pools.filter(isBuiltIn);
  for (const { result } of all) result.pools = pools.map(({ metadata }) => metadata.name);
  if (reports.length === 0) return;

  const releaseImage = workspace.release('image') ?? workspace.input.releaseImage;
  const release = typeof releaseImage === 'string' ? repositoryOf(releaseImage) : undefined;
  const rules = readRegistryRules({ image, mirrorSets, policies, release });
  const stop = (...reason: Parameters<Report['stop']>): void => {
    for (const report of reports) report.stop(...reason);
  };
  const [refused, unknown] = ['Refused', 'Unknown'].map((state) => reports.find((report) => report.state === state));
  if (refused)
    stop('Held', 'held', `shares its config with ${refused.label}, which is refused`, 'correct or delete that object');
  if (unknown) stop('Unknown', 'held', `shares its config with ${unknown.label}, which cannot be evaluated`);
  if (pools.length === 0)
    stop('Unknown', 'no-base-config', 'the input has no built-in pool', "add the cluster's MachineConfigPools");
  if (reports.some(({ state }) => state !== 'Generated')) return;

  const drafts = pools.map((pool) => {
    const name =
      olderName(workspace.configs.values(), pool.metadata.name, 'registries') ??
      `99-${pool.metadata.name}-generated-registries`;
    const base = `01-${baseRoleOf(pool)}-container-runtime`;
    if (workspace.platformOf(pool, base) === 'kubeadm') for (const report of reports) reportNoBase(pool, report);
    const files = registryFiles(rules, (path) =>
      workspace.baseFile(pool, base, path, path === POLICY_JSON ? parseJson : parseToml, reports),
    );
    const stored = workspace.configs.get(name);
    const lost = stored && files ? lostSettings(workspace, stored, files) : [];
    if (lost.length > 0) {
      const message = `${name} stays as it is, since no object accounts for ${listSome(lost)}`;
      const hint =
        'add the Image, mirror sets and image policies that it was made from, or delete that config to drop them';
      stop('Unknown', 'missing-object', message, hint);
    }
    return { name, pool, files: files ?? {}, reports, owner: image?.object };
  });
  if (reports.every(({ state }) => state === 'Generated')) for (const draft of drafts) workspace.put(draft);
}
