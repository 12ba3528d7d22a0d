/** Work on the cluster as a whole: clean-up, and the status of the two objects that configure it. */
import { ControllerConfigs, MachineConfigs, MachineConfigurations } from '../../shared/api/resources.js';
import { releaseToRender } from '../../shared/pool/upgrade-gate.js';
import { prunableConfigs } from '../../shared/rollout/prune.js';
import { upgradeStatus } from '../../shared/status/upgrade-status.js';
import { effectivePolicy } from '../../shared/update/policy.js';
import { type Context, configurationOf, controllerConfigOf, takeSnapshot } from '../context.js';
import { isSameJson } from '../requests.js';

/** Deletes the rendered configs that `mcfg prune` would list, from the caches alone. A node's upkeep takes the taint off. */
export async function prune(context: Context): Promise<undefined> {
  const { client, caches, log } = context;
  const [{ pools }, configs, nodes] = [takeSnapshot(context), caches.configs.list(), caches.nodes.list()];
  const old = prunableConfigs({ pools, configs, nodes, machineConfigNodes: caches.machineConfigNodes.list() });
  for (const { name, uid, resourceVersion } of old.map(({ metadata }) => metadata)) {
    // With its version, so that an object which someone has just taken over is spared.
    if (await client.delete(MachineConfigs, name, { uid, resourceVersion }))
      log.info({ name }, 'pruned a rendered config');
  }
}

export async function syncUpgradeGate(context: Context): Promise<undefined> {
  const { client, caches, events } = context;
  const config = controllerConfigOf(context);
  if (!config) return;
  const status = upgradeStatus(config, caches.pools.list(), new Date());
  if (isSameJson(status, config.status)) return;
  const written = await client.replace(ControllerConfigs, { ...config, status }, { subresource: 'status' });
  caches.controllerConfigs.observe(written);

  const { release, held } = releaseToRender(written, caches.pools.list());
  const before = config.status?.acceptedRelease;
  if (held) {
    const message = `The upgrade to ${held.version || 'the new release'} is held while a pool is Degraded`;
    events.once(config, 'Warning', 'UpgradeHeld', message, `${release.version} ${held.version}`);
  } else if (before && before.version !== release.version) {
    events.emit(config, 'Normal', 'UpgradeAccepted', `Pools now render with release ${release.version}`);
  }
}

/** Publishes the disruption policy that is in force: the defaults together with the user's entries. */
export async function syncDisruptionPolicy(context: Context): Promise<undefined> {
  const { client, caches } = context;
  const configuration = configurationOf(context);
  if (!configuration) return;
  const status = {
    ...configuration.status,
    observedGeneration: configuration.metadata.generation,
    nodeDisruptionPolicyStatus: { clusterPolicies: effectivePolicy(configuration.spec?.nodeDisruptionPolicy) },
  };
  if (isSameJson(status, configuration.status)) return;
  const written = await client.replace(MachineConfigurations, { ...configuration, status }, { subresource: 'status' });
  caches.configurations.observe(written);
}
