import type { MachineConfig } from '../api/machine-config.js';
import { API_VERSION, ROLE_LABEL } from '../api/names.js';
import type { MachineConfigPool } from '../api/pool.js';
import { poolSelects } from '../api/selector.js';
import { compareText } from '../order.js';

const WORKER = 'worker';
export const BUILT_IN_ROLES = ['master', 'arbiter', WORKER];

export function roleOf({ metadata }: MachineConfig): string | undefined {
  return metadata.labels?.[ROLE_LABEL];
}

/** A config with a role is a source, whatever it is called, unless it has the full name of a rendered one. */
export function isRenderedConfig(config: MachineConfig): boolean {
  const { name, ownerReferences } = config.metadata;
  if (/^rendered-.+-[0-9a-f]{32}$/.test(name)) return true;
  const ownedByPool = ownerReferences?.some(({ kind }) => kind === 'MachineConfigPool') ?? false;
  return roleOf(config) === undefined && (ownedByPool || name.startsWith('rendered-'));
}

/** Worker configs merge first, so that those of a custom pool override them whatever their names. */
export function mergesFirst(config: MachineConfig): boolean {
  return roleOf(config) === WORKER;
}

/** A config for some nodes merges after those for all, so that it overrides them whatever its name. */
export const isGroup = ({ spec }: MachineConfig): boolean => Boolean(spec?.nodeSelector);

function compareSources(a: MachineConfig, b: MachineConfig): number {
  return (
    Number(isGroup(a)) - Number(isGroup(b)) ||
    Number(mergesFirst(b)) - Number(mergesFirst(a)) ||
    compareText(a.metadata.name, b.metadata.name) ||
    // Only fragments without a name can tie. Their order in the input must not matter either.
    compareText(JSON.stringify(a.spec ?? {}), JSON.stringify(b.spec ?? {}))
  );
}

/** The configs that a pool renders, in merge order: the last one wins. */
export function selectSources(pool: MachineConfigPool, configs: readonly MachineConfig[]): MachineConfig[] {
  const selector = pool.spec.machineConfigSelector;
  return configs
    .filter((config) => poolSelects(selector, config.metadata.labels) && !isRenderedConfig(config))
    .sort(compareSources);
}

/** One pool for each role label, by name, for input that has no pools. A custom role inherits `worker`. */
export function inferPools(configs: readonly MachineConfig[]): MachineConfigPool[] {
  const roles = new Set(
    configs.filter((config) => !isRenderedConfig(config)).flatMap((config) => roleOf(config) || []),
  );
  return [...roles].sort().map((role) => ({
    apiVersion: API_VERSION,
    kind: 'MachineConfigPool',
    metadata: { name: role },
    spec: {
      machineConfigSelector: BUILT_IN_ROLES.includes(role)
        ? { matchLabels: { [ROLE_LABEL]: role } }
        : { matchExpressions: [{ key: ROLE_LABEL, operator: 'In', values: [WORKER, role] }] },
      nodeSelector: { matchLabels: { [`node-role.kubernetes.io/${role}`]: '' } },
    },
  }));
}
