import type { ControllerConfig, Release } from '../api/controller-config.js';
import type { Condition } from '../api/kubernetes.js';
import { ControllerConfigAnnotation } from '../api/names.js';
import type { MachineConfigPool } from '../api/pool.js';
import { degradedPools, releaseToRender } from '../rollout/upgrade-gate.js';
import type { UpgradeableReason } from './pool-reasons.js';
import { mergeConditions } from './pool-status.js';

function describeHeld(held: Release, release: Release): string {
  const [to, from] = [held, release].map(({ version }) => version || 'a release with no version');
  const force = `${ControllerConfigAnnotation.forceUpgradeTo}=${held.version}`;
  return ` The upgrade to ${to} is held, and pools keep rendering with ${from}. To go ahead anyway, annotate this object with ${force}`;
}

function upgradeable(degraded: string[], aboutHeld = ''): Condition & { reason: UpgradeableReason } {
  if (degraded.length === 0) return { type: 'Upgradeable', status: 'True', reason: 'AsExpected' };
  return {
    type: 'Upgradeable',
    status: 'False',
    reason: 'DegradedPool',
    severity: 'Error',
    message: `Degraded pools: ${degraded.join(', ')}. Mend them before a minor or major upgrade; "mcfg status mcp/${degraded[0]}" says how.${aboutHeld}`,
  };
}

/** The ControllerConfig's status: whether it is safe to upgrade, and the release that has passed the gate. */
export function upgradeStatus(
  config: ControllerConfig,
  pools: MachineConfigPool[],
  now: Date,
): ControllerConfig['status'] {
  const degraded = degradedPools(pools)
    .map(({ metadata }) => metadata.name)
    .sort();
  const judged = { ...config, status: { ...config.status, conditions: [upgradeable(degraded)] } };
  const { release, held } = releaseToRender(judged, pools);
  return {
    ...config.status,
    acceptedRelease: release,
    conditions: mergeConditions([upgradeable(degraded, held && describeHeld(held, release))], config, now),
  };
}
