import type { Node } from '../../shared/api/kubernetes.js';
import { NodeAnnotation } from '../../shared/api/names.js';
import type { HealthCheck } from '../../shared/api/node-protocol.js';
import { annotationOf } from '../../shared/api/node-state.js';
import { Nodes } from '../../shared/api/resources.js';
import { activeCheck } from '../../shared/pool/node.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import { Informer } from '../../shared/runtime/informer.js';
import type { Logger } from '../../shared/runtime/log.js';

type AnnotationName = keyof typeof NodeAnnotation;

/** Null removes an annotation, and undefined leaves it alone. */
export type Annotations = Partial<Record<AnnotationName, string | null>>;

/** What the node was doing no longer applies: its desired config has changed, or its Node object is gone. */
export class Superseded extends Error {}

function trim({ apiVersion, kind, metadata: { name, uid, resourceVersion, annotations }, spec }: Node): Node {
  return {
    apiVersion,
    kind,
    metadata: { name, uid, resourceVersion, annotations },
    spec: { unschedulable: spec?.unschedulable },
  };
}

/** This daemon's Node: the only object that it watches. It and the controller talk through its annotations. */
export class OwnNode {
  readonly informer: Informer<Node>;
  readonly name: string;
  private readonly client: KubeClient;

  constructor(client: KubeClient, name: string, options: { signal: AbortSignal; log: Logger }) {
    this.client = client;
    this.name = name;
    this.informer = new Informer(client, Nodes, { ...options, fieldSelector: `metadata.name=${name}`, trim });
  }

  get exists(): boolean {
    return this.informer.get(this.name) !== undefined;
  }

  get object(): Node {
    const node = this.informer.get(this.name);
    if (!node) throw new Superseded(`there is no Node named ${this.name}`);
    return node;
  }

  read(name: AnnotationName): string {
    return annotationOf(this.object, name);
  }

  healthCheckFor(config: string): HealthCheck | undefined {
    return config === this.read('desiredConfig') ? activeCheck(this.object) : undefined;
  }

  /** A check that has passed stays on the Node, and must not gate a later repair. */
  openHealthCheckFor(config: string): HealthCheck | undefined {
    const check = this.healthCheckFor(config);
    return check?.verdict === 'Healthy' ? undefined : check;
  }

  /** Writes those that differ, if any. With `whileDesired`, only if the server too still has that as desiredConfig. */
  async write(annotations: Annotations, { whileDesired }: { whileDesired?: string } = {}): Promise<void> {
    if (whileDesired !== undefined) this.requireDesired(whileDesired);
    const { annotations: stored, resourceVersion } = this.object.metadata;
    const changed = Object.entries(annotations)
      .map(([name, value]) => [NodeAnnotation[name as AnnotationName], value] as const)
      .filter(([key, value]) => value !== undefined && (stored?.[key] ?? '') !== (value ?? ''));
    if (changed.length === 0) return;
    const metadata = {
      annotations: Object.fromEntries(changed),
      ...(whileDesired !== undefined && { resourceVersion }),
    };
    this.informer.observe(await this.client.patch(Nodes, this.name, { metadata }));
  }

  /** Throws Superseded if desiredConfig changes first. */
  async waitUntil(condition: (node: Node) => boolean, whileDesired: string): Promise<void> {
    await this.informer.until(() => {
      this.requireDesired(whileDesired);
      return condition(this.object);
    });
  }

  private requireDesired(config: string): void {
    if (this.read('desiredConfig') !== config) throw new Superseded(`the desired config is no longer ${config}`);
  }
}
