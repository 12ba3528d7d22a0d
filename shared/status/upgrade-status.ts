import type { ControllerConfig, Release } from '../api/controller-config.js';
import type { Condition } from '../api/kubernetes.js';
import { ControllerConfigAnnotation } from '../api/names.js';
import type { MachineConfigPool } from '../api/pool.js';
import { degradedPools, readingOf, releaseToRender } from '../pool/upgrade-gate.js';
import type { UpgradeableReason } from './pool-reasons.js';
import { mergeConditions } from './pool-status.js';

function describeHeld(held: Release, release: Release): string {
  const [to, from] = [held, release].map(({ version }) => version || 'a release with no version');
  const force = `${ControllerConfigAnnotation.forceUpgradeTo}=${held.version}`;
  return ` The upgrade to ${to} is held, and pools keep rendering with ${from}. It starts as soon as no pool is Degraded. To go ahead anyway, annotate this object with ${force}`;
}

function upgradeable(degraded: string[], aboutHeld = ''): Condition & { reason: UpgradeableReason } {
  if (degraded.length === 0) return { type: 'Upgradeable', status: 'True', reason: 'AsExpected' };
  return {
    type: 'Upgradeable',
    status: 'False',
    reason: 'DegradedPool',
    severity: 'Error',
    message: `Degraded pools: ${degraded.join(', ')}. Fix them before a minor or major upgrade; "mcfg status mcp/${degraded[0]}" says how.${aboutHeld}`,
  };
}

const VERSION_CONDITION = 'ReleaseVersionRead';

/** Where the version of the release in the spec comes from. Without a release image there is nothing to say. */
function versionRead(config: ControllerConfig): Condition[] {
  const [image, reading, type] = [config.spec?.releaseImage, readingOf(config), VERSION_CONDITION];
  if (!image) return [];
  const annotated = config.metadata.annotations?.[ControllerConfigAnnotation.releaseVersion];
  if (reading?.version) {
    const overruled =
      annotated && annotated !== reading.version ? `. The annotation, which says ${annotated}, is ignored` : '';
    return [
      {
        type,
        status: 'True',
        reason: 'ImageLabel',
        message: `Version ${reading.version} is from the label of ${image}${overruled}`,
      },
    ];
  }
  const instead = annotated ? `The annotation says ${annotated}` : 'No annotation gives a version either';
  if (!reading)
    return [{ type, status: 'Unknown', reason: 'Reading', severity: 'Info', message: `Reading ${image}. ${instead}` }];
  const [reason, fault] = reading.error
    ? ['ReadFailed', `cannot be read: ${reading.error}`]
    : ['NoLabel', 'has no version label'];
  return [{ type, status: 'False', reason, severity: 'Warning', message: `${image} ${fault}. ${instead}` }];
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
  const { release, from, held } = releaseToRender(judged, pools);
  const isReading = config.spec?.releaseImage && !readingOf(config);
  const aboutHeld =
    held &&
    (isReading
      ? ' The new release waits until its version has been read from its image.'
      : describeHeld(held, release));
  const conditions = mergeConditions([upgradeable(degraded, aboutHeld), ...versionRead(config)], config, now);
  return {
    ...config.status,
    acceptedRelease: release,
    acceptedFrom: from,
    conditions: conditions.filter(({ type }) => config.spec?.releaseImage || type !== VERSION_CONDITION),
  };
}
