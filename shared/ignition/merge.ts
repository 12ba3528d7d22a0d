/**
 * Ignition's spec 3 merge, over all configs at once. Each node of the result keeps the parts that it was made from,
 * so the same tree gives the merged value and says who set what.
 */
import type { Field, Shape } from './fields.js';
import { SPEC3 } from './fields-spec3.js';
import type { Step } from './findings.js';
import type { JsonObject, Spec3Config } from './types.js';

/** What one config says about one node. */
export interface Part {
  /** The config's position in the merge order. */
  layer: number;
  value: unknown;
  parent?: Part;
  step?: Step;
}

export function stepsOf({ parent, step }: Part): Step[] {
  return parent && step !== undefined ? [...stepsOf(parent), step] : [];
}

export function fieldOf(part: Part, name: string): unknown {
  return (part.value as JsonObject)[name];
}

export class MergeNode {
  private children: Map<string, MergeNode> | undefined;
  private ordered: Map<string, MergeNode[]> | undefined;
  private lists: Map<string, Map<string, MergeNode>> | undefined;

  constructor(
    private readonly field: Field,
    /** In merge order. Of a scalar, the last one counts. */
    readonly parts: Part[],
    /** Of a list entry: the list that holds it. */
    readonly list?: string,
    /** Earlier entries with the same key that were thrown away whole, such as a file that became a link. */
    readonly displaced: Part[] = [],
  ) {}

  static of(configs: readonly Spec3Config[]): MergeNode {
    return new MergeNode(
      { type: SPEC3 },
      configs.map((value, layer) => ({ layer, value })),
    );
  }

  get shape(): Shape | undefined {
    return typeof this.field.type === 'string' ? undefined : this.field.type;
  }

  /** A field that is not a list. It has no parts if nobody sets it. */
  child(name: string): MergeNode {
    this.children ??= new Map();
    const child = this.children.get(name) ?? this.makeChild(name);
    this.children.set(name, child);
    return child;
  }

  /** The entries of a list, in their merged order. */
  items(name: string): MergeNode[] {
    this.ordered ??= new Map();
    const items = this.ordered.get(name) ?? [...this.entries(name).values()].filter(({ list }) => list === name);
    this.ordered.set(name, items);
    return items;
  }

  /** The entries of a list, and of the others in its group, by key. */
  entries(name: string): Map<string, MergeNode> {
    const handle = this.shape?.get(name)?.list?.group ?? name;
    this.lists ??= new Map();
    const entries = this.lists.get(handle) ?? this.gather(handle);
    this.lists.set(handle, entries);
    return entries;
  }

  /** What only one config sets is shared with that config, not copied. */
  value(): unknown {
    const { shape, parts } = this;
    if (!shape || parts.length <= 1) return parts.at(-1)?.value;
    const merged: JsonObject = {};
    for (const [name, { list }] of shape) {
      if (!parts.some((part) => fieldOf(part, name) !== undefined)) continue;
      const value = list ? this.items(name).map((item) => item.value()) : this.child(name).value();
      if (list ? (value as unknown[]).length > 0 : value !== undefined) merged[name] = value;
    }
    return merged;
  }

  private makeChild(name: string): MergeNode {
    const field = this.shape?.get(name) ?? { type: 'any' };
    const { describes } = field;
    const decides = (part: Part): boolean =>
      describes
        ? Boolean(fieldOf(part, name)) || fieldOf(part, describes) !== undefined
        : fieldOf(part, name) !== undefined;
    const parts = this.parts.filter(decides);
    return new MergeNode(
      field,
      parts.map((parent) => partAt(parent, name, fieldOf(parent, name))),
    );
  }

  private gather(handle: string): Map<string, MergeNode> {
    const entries = new Map<string, MergeNode>();
    const lists = [...(this.shape ?? [])].filter(([name, { list }]) => list && (list.group ?? name) === handle);
    for (const parent of this.parts) {
      for (const [name, field] of lists) {
        const items = fieldOf(parent, name) as unknown[] | undefined;
        if (!items) continue;
        const list = partAt(parent, name, items);
        for (let index = 0; index < items.length; index++)
          addEntry(entries, name, field, partAt(list, index, items[index]));
      }
    }
    return entries;
  }
}

function partAt(parent: Part, step: Step, value: unknown): Part {
  return { layer: parent.layer, value, parent, step };
}

/** An entry keeps its place when it is overridden, but goes to the end when it moves to another list. */
function addEntry(entries: Map<string, MergeNode>, list: string, field: Field, part: Part): void {
  const key = field.list?.key?.(part.value) ?? String(entries.size);
  const earlier = entries.get(key);
  if (!earlier) entries.set(key, new MergeNode(field, [part], list));
  else if (field.list?.removes?.(part.value as JsonObject)) entries.delete(key);
  else if (earlier.list === list) earlier.parts.push(part);
  else {
    entries.delete(key);
    entries.set(key, new MergeNode(field, [part], list, [...earlier.displaced, ...earlier.parts]));
  }
}
