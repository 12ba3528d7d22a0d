/** The cluster's configs while the generators work on them: where bases are found, and what is kept or replaced. */
import { isDeepStrictEqual } from 'node:util';
import { ALLOW_ANNOTATION } from '../api/allow.js';
import type { OwnerReference } from '../api/kubernetes.js';
import type { MachineConfig } from '../api/machine-config.js';
import { API_VERSION, ConfigAnnotation, ROLE_LABEL } from '../api/names.js';
import type { MachineConfigPool } from '../api/pool.js';
import { dig, mapsIn } from '../ignition/json.js';
import { compareText } from '../order.js';
import { selectSources } from '../render/sources.js';
import { digestOf, type Files, filesOf, IGNITION_VERSION, specFor, textOf } from './files.js';
import { baseRoleOf, type GeneratorObject, kindOfLabel } from './objects.js';
import { type GeneratedRecord, RECORD_ANNOTATION, recordOf } from './record.js';
import { listSome, Report, reportNoBase, reportOtherRelease } from './report.js';
import { changedSettings } from './settings.js';

export interface GeneratorInput {
  pools: readonly MachineConfigPool[];
  /** With the base configs, and those that were generated before. */
  configs: readonly MachineConfig[];
  /** Each with its kind. One without a creationTimestamp counts as created last, in this order. */
  objects: readonly GeneratorObject[];
  /** The kinds of which every object is given, so that one which is missing was deleted. */
  listed?: readonly string[];
  /** The ControllerConfig's, for a cluster that has no ClusterVersion. */
  releaseImage?: string;
}

/** A config as its objects would generate it now. */
export interface Draft {
  name: string;
  pool: MachineConfigPool;
  files: Files;
  kernelArguments?: string[];
  reports: Report[];
  owner?: GeneratorObject;
  /** Whether to keep a config that upstream made, though it differs from the draft in these settings. */
  tolerates?: (differences: Difference[]) => boolean;
}

const ONLY_NAMES: Record<string, string> = {
  Image: 'cluster',
  Node: 'cluster',
  FeatureGate: 'cluster',
  ClusterVersion: 'version',
};

/** Without a key, the whole file differs. */
export interface Difference {
  file: string;
  key?: string;
}

function differencesFrom(stored: MachineConfig, files: Files): Difference[] {
  const before = filesOf(stored);
  return Object.keys({ ...before, ...files }).flatMap((file): Difference[] => {
    const [from, to] = [before[file], files[file]];
    if (from === to) return [];
    const changes = from === undefined || to === undefined ? undefined : changedSettings(file, from, to);
    return changes?.map(({ key }) => ({ file, key })) ?? [{ file }];
  });
}

/** The same before and after the API server has sorted the keys and dropped the nulls. */
function digestOfSpec({ config, kernelArguments }: NonNullable<MachineConfig['spec']> = {}): string {
  const files = mapsIn(config, 'storage', 'files');
  return digestOf([
    files.map(({ path, mode, contents }) => [path, mode, dig(contents, 'source')]),
    kernelArguments ?? [],
  ]);
}

/** Keeps the stored references if they name this object. An object from a file has no uid, and matches by name. */
function referencesTo(
  { apiVersion = '', kind = '', metadata }: GeneratorObject,
  stored?: MachineConfig,
): OwnerReference[] {
  const [{ name, uid = '' }, references = []] = [metadata, stored?.metadata.ownerReferences];
  if (references.some((each) => each.name === name && each.uid === (uid || each.uid))) return references;
  // An Image shares its config with the mirror sets.
  return [{ apiVersion, kind, name, uid, ...(kind !== 'Image' && { controller: true }) }];
}

export class Workspace {
  readonly configs: Map<string, MachineConfig>;
  /** In order of name. */
  readonly pools: MachineConfigPool[];
  /** In order of creation. */
  readonly reports: Report[];
  private readonly counted: Report[];

  constructor(readonly input: GeneratorInput) {
    const created = ({ metadata }: GeneratorObject): string => metadata.creationTimestamp ?? '~';
    this.configs = new Map(input.configs.map((config) => [config.metadata.name, config]));
    this.pools = input.pools.toSorted((a, b) => compareText(a.metadata.name, b.metadata.name));
    this.reports = input.objects
      .toSorted((a, b) => compareText(created(a), created(b)))
      .map((object) => new Report(object));
    for (const report of this.reports) {
      const { kind = '', metadata } = report.object;
      if ((ONLY_NAMES[kind] ?? metadata.name) === metadata.name) continue;
      const message = `is ignored, since only the ${kind} named ${ONLY_NAMES[kind]} counts`;
      report.stop('NotApplicable', 'not-applicable', message);
    }
    this.counted = this.reports.filter(({ state }) => state === 'Generated');
  }

  /** The objects of these kinds that count: not those being deleted, nor an Image, say, with another name than cluster. */
  live(...kinds: string[]): Report[] {
    return this.counted.filter(({ object }) => kinds.includes(object.kind ?? ''));
  }

  /** A field of the release that the ClusterVersion asks for. */
  release(field: 'version' | 'image'): unknown {
    return dig(this.live('ClusterVersion')[0]?.object.status, 'desired', field);
  }

  sourcesOf(pool: MachineConfigPool): MachineConfig[] {
    return selectSources(pool, [...this.configs.values()]);
  }

  isListed(kind: string): boolean {
    return this.input.listed?.includes(kind) ?? false;
  }

  /** Whether an object that this config was made from is known to be deleted, and not just missing from the input. */
  isGone(label: string, config: MachineConfig): boolean {
    const report = this.reports.find((each) => each.label === label);
    if (report) return report.state === 'Deleted';
    const pool = this.pools.find(({ metadata }) => metadata.name === config.metadata.labels?.[ROLE_LABEL]);
    const uid = recordOf(config)?.pool;
    return this.isListed(kindOfLabel(label)) && uid !== undefined && uid === (pool?.metadata.uid ?? uid);
  }

  /** What a pool runs whose base config the input lacks. `unsure`: the input shows no cluster. */
  platformOf(pool: MachineConfigPool, base: string): 'openshift' | 'kubeadm' | 'unsure' {
    const { name, source = [] } = pool.spec.configuration ?? {};
    const siblings = ['kubelet', 'container-runtime'].map((part) => `01-${baseRoleOf(pool)}-${part}`);
    const isNamed = source.some(
      (each) => siblings.includes(each.name) || (each.name === base && !this.configs.has(base)),
    );
    if (isNamed || siblings.some((each) => this.configs.has(each))) return 'openshift';
    return name || this.isListed('KubeletConfig') ? 'kubeadm' : 'unsure';
  }

  /** A file of a base config, parsed. If there is none to use, the reports say why. */
  baseFile<T>(
    pool: MachineConfigPool,
    name: string,
    path: string,
    parse: (text: string) => T | undefined,
    reports: Report[],
  ): T | undefined {
    const text = textOf(this.configs.get(name), path);
    const parsed = text === undefined ? undefined : parse(text);
    const lack = `it is made from ${path} in ${name}, which the input lacks`;
    for (const report of reports) {
      if (parsed !== undefined) {
        if (this.isFromOlderRelease(name)) reportOtherRelease(name, report);
      } else if (text !== undefined) {
        report.stop('Unknown', 'bad-base-config', `its base, ${path} in ${name}, is not well-formed`);
      } else if (this.platformOf(pool, name) === 'kubeadm') reportNoBase(pool, report);
      else report.stop('Unknown', 'no-base-config', lack, "add the cluster's MachineConfigs");
    }
    return parsed;
  }

  /** Releases before 4.19 wrote an older Ignition spec. */
  isFromOlderRelease(name: string): boolean {
    const version = dig(this.configs.get(name)?.spec?.config, 'ignition', 'version');
    return typeof version === 'string' && version < IGNITION_VERSION;
  }

  /** Stores the draft. A stored config keeps its bytes if it means the same, or if its objects have not changed since a takeover. */
  put(draft: Draft): void {
    const { name, pool, files, kernelArguments, reports, owner } = draft;
    const [stored, spec] = [this.configs.get(name), specFor(files, kernelArguments)];
    const [digest, held] = [digestOfSpec(spec), stored && digestOfSpec(stored.spec)];
    const isKept = stored !== undefined && (digest === held || this.mayKeep(stored, draft, digest));
    const record: GeneratedRecord = {
      version: 1,
      objects: reports.map(({ label }) => label).sort(),
      pool: reports.every(({ object }) => object.metadata.uid) ? pool.metadata.uid : undefined,
      digest,
      kept: isKept && held !== digest ? held : undefined,
    };
    // The check of the pool's merge reads this annotation from the config, so it is copied from the objects.
    const { [ALLOW_ANNOTATION]: _, ...annotations } = stored?.metadata.annotations ?? {};
    const allowed = reports.flatMap(({ object }) => object.metadata.annotations?.[ALLOW_ANNOTATION] ?? []).join();
    const metadata = {
      ...stored?.metadata,
      name,
      labels: { ...stored?.metadata.labels, [ROLE_LABEL]: pool.metadata.name },
      annotations: {
        ...annotations,
        ...(allowed && { [ALLOW_ANNOTATION]: allowed }),
        ...(!isKept && { [ConfigAnnotation.generatedBy]: 'mcfg-generator' }),
        [RECORD_ANNOTATION]: JSON.stringify(record),
      },
      ...(owner && { ownerReferences: referencesTo(owner, stored) }),
    };
    if (isKept && isDeepStrictEqual(metadata, stored.metadata)) return;
    // A missing generation tells the pool's history that the API server has not stored this spec yet.
    if (!isKept) delete metadata.generation;
    this.configs.set(name, {
      apiVersion: API_VERSION,
      kind: 'MachineConfig',
      metadata,
      spec: isKept ? stored.spec : spec,
    });
  }

  private mayKeep(stored: MachineConfig, { name, files, reports, tolerates }: Draft, digest: string): boolean {
    const record = recordOf(stored);
    const isIntact = !record || digestOfSpec(stored.spec) === (record.kept ?? record.digest);
    if (!isIntact) return false;
    const differences = differencesFrom(stored, files);
    if (differences.length === 0) return true;
    if (!(record ? record.digest === digest : tolerates?.(differences))) return false;
    const keys = listSome(differences.map(({ file, key }) => key ?? file));
    for (const report of reports) {
      const message = `${name} is kept as the cluster has it, though made afresh it would differ in ${keys}`;
      report.warn('stale-config', undefined, message, 'the next change to it brings that too');
    }
    return true;
  }
}
