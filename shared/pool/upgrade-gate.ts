import parseVersion from 'semver/functions/parse.js';
import type { ControllerConfig, Release, ReleaseImageStatus } from '../api/controller-config.js';
import { findCondition } from '../api/kubernetes.js';
import { ControllerConfigAnnotation } from '../api/names.js';
import type { MachineConfigPool, Revision } from '../api/pool.js';
import { isProven } from './state.js';

/** What was read from the release's image. Undefined until the first try has ended: a tag may have moved with the spec. */
export function readingOf(config: ControllerConfig | undefined): ReleaseImageStatus | undefined {
  const reading = config?.status?.releaseImage;
  if (!reading || reading.image !== config.spec?.releaseImage) return undefined;
  return reading.image.includes('@') || reading.observedGeneration === config.metadata.generation ? reading : undefined;
}

/** The release that a ControllerConfig asks for. Without one, every part is empty. */
export function requestedRelease(config: ControllerConfig | undefined): Release {
  return {
    version:
      readingOf(config)?.version ?? config?.metadata.annotations?.[ControllerConfigAnnotation.releaseVersion] ?? '',
    baseOSContainerImage: config?.spec?.baseOSContainerImage ?? '',
    baseOSExtensionsContainerImage: config?.spec?.baseOSExtensionsContainerImage ?? '',
  };
}

export function degradedPools(pools: MachineConfigPool[]): MachineConfigPool[] {
  return pools.filter((pool) => findCondition(pool, 'Degraded')?.status === 'True');
}

/** Whether the spec still names the accepted release, whose version may since have been read or lost. */
function isAccepted(config: ControllerConfig, accepted: Release, requested: Release): boolean {
  const [image, from, reading] = [config.spec?.releaseImage, config.status?.acceptedFrom, readingOf(config)];
  if (accepted.baseOSContainerImage !== requested.baseOSContainerImage) return false;
  if (accepted.baseOSExtensionsContainerImage !== requested.baseOSExtensionsContainerImage) return false;
  const isSameImage = from !== undefined && from.image === image;
  if (isSameImage && (reading?.version || from.versionSource === 'Image')) return true;
  return accepted.version === requested.version && (isSameImage || !image || reading !== undefined);
}

function isPatchMove(from: Release, to: Release): boolean {
  const [a, b] = [parseVersion(from.version), parseVersion(to.version)];
  return a !== null && b !== null && a.major === b.major && a.minor === b.minor;
}

/** Going back to a release that a pool has proven is the cure for a failed upgrade, which is what closes the gate. */
function isWayBack(from: Release, to: Release, pools: MachineConfigPool[]): boolean {
  const [a, b] = [parseVersion(from.version), parseVersion(to.version)];
  const isOfIt = ({ release, osImage }: Revision): boolean =>
    to.version ? release === to.version : osImage === to.baseOSContainerImage;
  const hasRun = (pool: MachineConfigPool): boolean =>
    pool.status?.revisions?.some((revision) => isOfIt(revision) && isProven(pool, revision.name)) ?? false;
  return !(a && b && b.compare(a) > 0) && pools.some(hasRun);
}

function isGateClosed(config: ControllerConfig, pools: MachineConfigPool[]): boolean {
  const upgradeable = findCondition(config, 'Upgradeable')?.status;
  // True beside a Degraded pool is only a condition that has not caught up yet.
  return upgradeable === 'False' || (upgradeable === 'True' && degradedPools(pools).length > 0);
}

export interface GateVerdict {
  /** What pools render with. */
  release: Release;
  /** For the status, beside the release. */
  from?: NonNullable<ControllerConfig['status']>['acceptedFrom'];
  /** The release that is kept waiting. */
  held?: Release;
}

export function releaseToRender(config: ControllerConfig | undefined, pools: MachineConfigPool[]): GateVerdict {
  const [requested, reading, image] = [requestedRelease(config), readingOf(config), config?.spec?.releaseImage];
  const pass: GateVerdict = {
    release: requested,
    ...(image && { from: { image, versionSource: reading?.version ? 'Image' : 'Annotation' } }),
  };
  const { acceptedRelease: accepted, acceptedFrom: from } = config?.status ?? {};
  if (!config || !accepted) return pass;
  const stay: GateVerdict = { release: accepted, ...(from && { from }) };
  // A version that was read from the image is not given up for the annotation.
  if (isAccepted(config, accepted, requested))
    return image && from?.versionSource === 'Image' && !reading?.version ? stay : pass;
  const isForced = config.metadata.annotations?.[ControllerConfigAnnotation.forceUpgradeTo] === requested.version;
  // Until the image has had its say, a wrong annotation must not pass a minor release as a patch.
  const isRead = !image || reading !== undefined;
  const isSafe = isRead && (isPatchMove(accepted, requested) || isWayBack(accepted, requested, pools));
  return isForced || isSafe || !isGateClosed(config, pools) ? pass : { ...stay, held: requested };
}
