import parseVersion from 'semver/functions/parse.js';
import type { ControllerConfig, Release } from '../api/controller-config.js';
import { findCondition } from '../api/kubernetes.js';
import { ControllerConfigAnnotation } from '../api/names.js';
import type { MachineConfigPool } from '../api/pool.js';

/** The release that a ControllerConfig asks for. Without one, every part is empty. */
export function requestedRelease(config: ControllerConfig | undefined): Release {
  return {
    version: config?.metadata.annotations?.[ControllerConfigAnnotation.releaseVersion] ?? '',
    baseOSContainerImage: config?.spec?.baseOSContainerImage ?? '',
    baseOSExtensionsContainerImage: config?.spec?.baseOSExtensionsContainerImage ?? '',
  };
}

export function degradedPools(pools: MachineConfigPool[]): MachineConfigPool[] {
  return pools.filter((pool) => findCondition(pool, 'Degraded')?.status === 'True');
}

function isSameRelease(a: Release, b: Release): boolean {
  return (
    a.version === b.version &&
    a.baseOSContainerImage === b.baseOSContainerImage &&
    a.baseOSExtensionsContainerImage === b.baseOSExtensionsContainerImage
  );
}

function isPatchMove(from: Release, to: Release): boolean {
  const [a, b] = [parseVersion(from.version), parseVersion(to.version)];
  return a !== null && b !== null && a.major === b.major && a.minor === b.minor;
}

function isGateClosed(config: ControllerConfig, pools: MachineConfigPool[]): boolean {
  const upgradeable = findCondition(config, 'Upgradeable')?.status;
  // True beside a Degraded pool is only a condition that has not caught up yet.
  return upgradeable === 'False' || (upgradeable === 'True' && degradedPools(pools).length > 0);
}

/** The release that pools render with, and the one that is kept waiting, if any. */
export function releaseToRender(
  config: ControllerConfig | undefined,
  pools: MachineConfigPool[],
): { release: Release; held?: Release } {
  const requested = requestedRelease(config);
  const accepted = config?.status?.acceptedRelease;
  if (!config || !accepted || isSameRelease(accepted, requested)) return { release: requested };
  const forced = config.metadata.annotations?.[ControllerConfigAnnotation.forceUpgradeTo] === requested.version;
  if (forced || isPatchMove(accepted, requested) || !isGateClosed(config, pools)) return { release: requested };
  return { release: accepted, held: requested };
}
