/** The kubelet configuration that KubeletConfigs start from, and the 97 and 98 configs that hold it. */
import type { MachineConfigPool } from '../../api/pool.js';
import { dig, mapsIn } from '../../ignition/json.js';
import type { JsonObject } from '../../ignition/types.js';
import { getOrInsert } from '../../lists.js';
import { object, oneOf, readSpec, TEXT, UNUSED } from '../fields.js';
import { textOf } from '../files.js';
import { baseRoleOf } from '../objects.js';
import { parseGeneratedName } from '../record.js';
import { type Report, reportOtherRelease } from '../report.js';
import type { Workspace } from '../workspace.js';
import { KUBELET_CONF, parseKubeletConf, writeKubeletConf } from './conf.js';
import { isKnownSetting } from './fields.js';

const LATENCY_KEY = 'nodeStatusUpdateFrequency';
const LATENCIES: Record<string, string> = {
  Default: '10s',
  MediumUpdateAverageReaction: '20s',
  LowUpdateSlowReaction: '1m0s',
};
const CGROUP_V2 = ['systemd.unified_cgroup_hierarchy=1', 'cgroup_no_v1="all"'];
const NODE_SPEC = object({
  workerLatencyProfile: oneOf(...Object.keys(LATENCIES)),
  cgroupMode: TEXT,
  minimumKubeletVersion: UNUSED,
});

/** Settings that reach a KubeletConfig's file from the cluster, and that upstream does not always carry there. */
export const INHERITED_KEY = /^(?:featureGates\..*|tlsMinVersion|tlsCipherSuites|nodeStatusUpdateFrequency)$/;

export const templateOf = (pool: MachineConfigPool): string => `01-${baseRoleOf(pool)}-kubelet`;
const nameOf = (rank: number, { metadata }: MachineConfigPool): string => `${rank}-${metadata.name}-generated-kubelet`;

type Gates = Record<string, boolean>;

/** Another operator turns the spec's feature set into the gates of the status, with one list for each release. */
function readGates(report: Report, release: unknown): Gates | undefined {
  const lists = mapsIn(report.object.status?.featureGates);
  const current = lists.find(({ version }) => version === release) ?? lists[0];
  if (!current) {
    const message = 'its gates are read from status.featureGates, which OpenShift fills in and the input lacks';
    return report.stop('Unknown', 'missing-status', message);
  }
  const named = (state: 'enabled' | 'disabled'): [string, boolean][] =>
    mapsIn(current[state]).flatMap(({ name }) =>
      /^\w+$/.test(String(name)) ? [[String(name), state === 'enabled']] : [],
    );
  return Object.fromEntries([...named('enabled'), ...named('disabled')]);
}

export class KubeletBases {
  /** Undefined if nothing in the input says which gates are on. */
  readonly gates: Gates | undefined;
  private readonly featureGate: Report | undefined;
  private readonly node: Report | undefined;
  private readonly latency: string | undefined;
  private readonly parsed = new Map<string, JsonObject | undefined>();

  constructor(private readonly workspace: Workspace) {
    [this.featureGate] = workspace.live('FeatureGate');
    [this.node] = workspace.live('Node');
    const held = (): JsonObject | undefined =>
      workspace.pools.map((pool) => this.generatedFor(pool)).find(Boolean)?.settings;
    this.gates =
      (this.featureGate && readGates(this.featureGate, workspace.release('version'))) ??
      (held()?.featureGates as Gates | undefined);
    const spec = this.node && readSpec<{ workerLatencyProfile?: string; cgroupMode?: string }>(NODE_SPEC, this.node);
    if (spec?.cgroupMode && spec.cgroupMode !== 'v2')
      this.node?.refuse('out-of-range', 'spec.cgroupMode', 'must be v2');
    this.latency = LATENCIES[spec?.workerLatencyProfile ?? ''];
  }

  /** Whether the feature that this object asks for is on. */
  hasGate(name: string, report: Report): boolean {
    if (!this.gates && !this.workspace.isListed('FeatureGate')) {
      const hint = 'add the FeatureGate named cluster to the input';
      report.stop('Unknown', 'missing-object', `it depends on the feature gate ${name}`, hint);
    }
    return this.gates?.[name] === true;
  }

  /** Makes the Node's 97 configs and the FeatureGate's 98 configs, which hold the same file. */
  generate(): void {
    const { workspace } = this;
    for (const report of [this.node, this.featureGate]) {
      const rank = report === this.node ? 97 : 98;
      if (report?.state !== 'Generated') continue;
      report.result.pools = workspace.pools.map(({ metadata }) => metadata.name);
      const drafts = workspace.pools.map((pool) => ({ pool, settings: this.fromTemplate(pool, report) }));
      for (const { pool, settings } of drafts) {
        if (settings && report.state === 'Generated') this.put(nameOf(rank, pool), pool, settings, report);
      }
    }
  }

  /** What a KubeletConfig for this pool is merged over. If there is nothing, the report says why. */
  baseFor(pool: MachineConfigPool, report: Report): JsonObject | undefined {
    const generated = this.generatedFor(pool);
    if (!generated) return this.fromTemplate(pool, report);
    if (writeKubeletConf(generated.settings) !== generated.text) reportOtherRelease(generated.name, report);
    // Without its FeatureGate in the input, the 98 config has not been given a new latency profile.
    return pool.metadata.name === 'worker' && this.latency
      ? { ...generated.settings, [LATENCY_KEY]: this.latency }
      : generated.settings;
  }

  hasBase(pool: MachineConfigPool): boolean {
    return [templateOf(pool), nameOf(97, pool), nameOf(98, pool)].some((name) => this.workspace.configs.has(name));
  }

  private parse = (text: string): JsonObject | undefined =>
    getOrInsert(this.parsed, text, () => parseKubeletConf(text));

  private generatedFor(pool: MachineConfigPool): { name: string; text: string; settings: JsonObject } | undefined {
    for (const name of [nameOf(98, pool), nameOf(97, pool)]) {
      const text = textOf(this.workspace.configs.get(name), KUBELET_CONF);
      const settings = text && this.parse(text);
      if (settings) return { name, text, settings };
    }
    return undefined;
  }

  private fromTemplate(pool: MachineConfigPool, report: Report): JsonObject | undefined {
    const template = this.workspace.baseFile(pool, templateOf(pool), KUBELET_CONF, this.parse, [report]);
    if (!template) return undefined;
    if (!Object.keys(template).every(isKnownSetting)) reportOtherRelease(templateOf(pool), report);
    // If the Node object is refused, or the input lacks it, its latency is read from the 97 config that it made.
    const isStandIn = this.node?.state !== 'Generated' && this.workspace.configs.has(nameOf(97, pool));
    const latency = isStandIn ? this.generatedFor(pool)?.settings[LATENCY_KEY] : this.latency;
    return {
      ...template,
      featureGates: { ...Object(template.featureGates), ...this.gates },
      ...(pool.metadata.name === 'worker' && latency !== undefined && { [LATENCY_KEY]: latency }),
    };
  }

  private put(name: string, pool: MachineConfigPool, settings: JsonObject, report: Report): void {
    const { workspace } = this;
    const [isNode, stored] = [report === this.node, workspace.configs.get(name)];
    const isOfItsRank = (other: string): boolean =>
      other.startsWith(name.slice(0, 3)) && parseGeneratedName(other) !== undefined;
    // Older releases make no 97 or 98 config by default. Adding one would reboot every node at a takeover.
    if (workspace.isFromOlderRelease(templateOf(pool)) && ![...workspace.configs.keys()].some(isOfItsRank)) {
      const isDefault = !dig(report.object.spec, isNode ? 'workerLatencyProfile' : 'featureSet');
      const message = "the cluster's release made no config from it, and mcfg adds none";
      report.stop(isDefault ? 'NotApplicable' : 'Unknown', 'other-release', message);
      return;
    }
    if (!isNode)
      for (const gate of Object.keys(this.gates ?? {}))
        report.sets(KUBELET_CONF, `featureGates.${gate}`, 'status.featureGates');
    else if (this.latency) report.sets(KUBELET_CONF, LATENCY_KEY, 'spec.workerLatencyProfile');
    const cgroups = isNode && pool.metadata.name === baseRoleOf(pool) ? CGROUP_V2 : undefined;
    workspace.put({
      name,
      pool,
      files: { [KUBELET_CONF]: writeKubeletConf(settings) },
      // Other releases have other arguments, and a change of latency must not change how nodes boot.
      kernelArguments: stored?.spec?.kernelArguments ?? cgroups,
      reports: [report],
      tolerates: (differences) =>
        differences.every(({ key }) => key && key !== LATENCY_KEY && !key.startsWith('featureGates.')),
    });
  }
}
