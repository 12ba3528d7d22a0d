import type { MachineConfigSpec } from '../api/machine-config.js';
import type { Diagnostic } from '../diagnostic.js';
import { emptyDisk } from '../disk/read.js';
import { type Finding, Findings, Place, type Step } from '../ignition/findings.js';
import { MergeNode, type Part, stepsOf } from '../ignition/merge.js';
import { stepsInSource } from '../ignition/source-path.js';
import type { Spec3Config } from '../ignition/types.js';
import type { Harm } from './harm.js';
import { type HostIndex, indexHostEntries } from './host-entries.js';
import type { Layer } from './layer.js';
import { isGroup } from './sources.js';

export type MergedSpec = MachineConfigSpec & { config: Spec3Config };

/** The sources that some node of a pool gets, in merge order, with their merge, and the problems that only show once they are merged. */
export class Stack {
  readonly tree: MergeNode;
  /** Set once it has been rendered. */
  spec: MergedSpec | undefined;
  /** What the merge puts on a node, once it has been rendered. Only units and known files have their contents. */
  disk = emptyDisk();
  readonly harms: Harm[] = [];
  /** For each source with a `nodeSelector`: these layers, and then that one. */
  groups: Stack[] = [];
  private readonly findings = new Map<Layer | undefined, Findings>();
  private hostIndex: HostIndex | undefined;

  constructor(
    readonly pool: string,
    readonly layers: readonly Layer[],
  ) {
    this.tree = MergeNode.of(layers.map(({ config }) => config));
  }

  /** The stack of the sources that every node gets, with the others as its `groups`. */
  static of(pool: string, layers: readonly Layer[]): Stack {
    const common = layers.filter(({ source }) => !isGroup(source));
    const stack = new Stack(pool, common);
    stack.groups = layers.filter(({ source }) => isGroup(source)).map((layer) => new Stack(pool, [...common, layer]));
    return stack;
  }

  /** Files, directories and links, by path. */
  get paths(): Map<string, MergeNode> {
    return this.tree.child('storage').entries('files');
  }

  get units(): Map<string, MergeNode> {
    return this.tree.child('systemd').entries('units');
  }

  get host(): HostIndex {
    this.hostIndex ??= indexHostEntries(this.layers);
    return this.hostIndex;
  }

  get failed(): boolean {
    return [...this.findings.values(), ...this.groups].some(({ failed }) => failed);
  }

  layerOf({ layer }: Pick<Part, 'layer'>): Layer {
    return this.layers[layer] as Layer;
  }

  /** The top of a source, or without one, of the pool. */
  placeOf(layer?: Layer): Place {
    const findings = this.findings.get(layer) ?? new Findings();
    this.findings.set(layer, findings);
    return findings.root;
  }

  /** Where the author of a part wrote it, from the top of their MachineConfig. */
  sourceSteps(part: Part, below: Step[] = []): Step[] {
    const { parsed, config } = this.layerOf(part);
    const steps = [...stepsOf(part), ...below];
    return ['spec', 'config', ...(parsed ? stepsInSource(parsed, config, steps) : steps)];
  }

  placeOfPart(part: Part): Place {
    const source = this.placeOf(this.layerOf(part));
    return Place.root((finding) => source.report({ ...finding, steps: this.sourceSteps(part, finding.steps) }));
  }

  /** The top of the merged Ignition config. A finding there goes to the last source that set the field. */
  readonly merged = Place.root((finding) => this.blame(finding));

  /** With those of its groups. What holds on all nodes is found in each group again, and is listed once. */
  diagnostics(): Diagnostic[] {
    const found = [this, ...this.groups].flatMap(({ findings, harms }) => [
      ...[...findings].flatMap(([layer, each]) => each.diagnostics(layer?.name ?? this.pool, layer?.source)),
      ...harms.map(({ diagnostic }) => diagnostic),
    ]);
    if (this.groups.length === 0) return found;
    return [...new Map(found.map((diagnostic) => [JSON.stringify(diagnostic), diagnostic])).values()];
  }

  get allHarms(): Harm[] {
    return [this, ...this.groups].flatMap(({ harms }) => harms);
  }

  private blame(finding: Finding): void {
    const { node, entry, depth } = this.descend(finding.steps);
    const part = node.parts.at(-1);
    if (!part) return;
    const others = (entry?.parts ?? [])
      .filter(({ layer }) => layer !== part.layer)
      .map((other) => this.layerOf(other).name);
    const message = others.length > 0 ? `${finding.message}, once merged with ${others.join(', ')}` : finding.message;
    this.placeOfPart(part).report({ ...finding, message, steps: finding.steps.slice(depth) });
  }

  /** Follows a path as far as some source has set it. `entry` is the outermost list entry on the way. */
  private descend(steps: Step[]): { node: MergeNode; entry?: MergeNode; depth: number } {
    let [node, depth] = [this.tree, 0];
    let entry: MergeNode | undefined;
    while (depth < steps.length) {
      const [name, index] = [String(steps[depth]), steps[depth + 1]];
      const isItem = typeof index === 'number';
      const next = isItem ? node.items(name)[index] : node.child(name);
      if (!next?.parts.length) break;
      if (isItem) entry ??= next;
      [node, depth] = [next, depth + (isItem ? 2 : 1)];
    }
    return { node, entry, depth };
  }
}
