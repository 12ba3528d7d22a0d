import { SHADOW_FILE, SYSTEMD_DIRECTORY, sshKeysPath } from '../disk/paths.js';
import { splitKernelArguments } from '../disk/read.js';
import { formatPath } from '../ignition/findings.js';
import type { MergeNode } from '../ignition/merge.js';
import { cleanPath, unitPath } from '../ignition/paths.js';
import { groupBy } from '../lists.js';
import { OS_SETTINGS, type OsSetting, settersOf } from './merge-os.js';
import { combined, decide, type FieldOrigin, KINDS, originsOf } from './origins.js';
import type { Stack } from './stack.js';

export interface Explanation {
  kind:
    | 'file'
    | 'directory'
    | 'link'
    | 'unit'
    | 'dropin'
    | 'user'
    | 'kernelArgument'
    | 'extension'
    | 'setting'
    | 'host';
  /** What the target turned out to be: a path, or a name. */
  target: string;
  /** Every config that has an entry for it, in merge order. */
  configs: string[];
  fields: FieldOrigin[];
}

type ListSetting = 'kernelArguments' | 'extensions';

/** The fields that most decide what a thing is, in order. */
const DEFINING_FIELDS = ['contents', 'target', 'mask', 'enabled'];

/** Says who set what in a rendered config. It reads the merge only when asked, so an unused one costs nothing. */
export class Provenance {
  // A true private field, so that printing a result never spills the sources.
  readonly #stack: Stack;

  constructor(stack: Stack) {
    this.#stack = stack;
  }

  /**
   * `target` is a path (also of a unit, a drop-in or a user's keys), a unit, `unit.d/drop-in`, a drop-in name that only
   * one unit has, a kernel argument or its name, an extension, a user, a package, a sysctl, a module, or a MachineConfig field such as `osImageURL`.
   */
  explain(target: string): Explanation | undefined {
    if (target.startsWith('/')) return this.explainHost(cleanPath(target)) ?? this.explainPath(cleanPath(target));
    const setting = OS_SETTINGS.find((name) => name === target);
    return (
      this.explainUnit(target) ??
      this.explainHost(target) ??
      this.explainList('kernelArguments', target) ??
      this.explainList('extensions', target) ??
      (setting && this.explainSetting(setting)) ??
      this.explainEntry('user', target, this.users.get(target))
    );
  }

  /** The one config to name for a target: who set `field`, or else its contents, or else the last to mention it. */
  ownerOf(target: string, field?: string): string | undefined {
    const { fields = [], configs = [] } = this.explain(target) ?? {};
    const origins = [field, ...DEFINING_FIELDS].map((name) => fields.find((origin) => origin.field === name));
    return origins.find(Boolean)?.setBy ?? configs.at(-1);
  }

  private get users(): Map<string, MergeNode> {
    return this.#stack.tree.child('passwd').entries('users');
  }

  /** One field for each entry in `spec.host`. The last config to give an entry decides it. */
  private explainHost(target: string): Explanation | undefined {
    const { host, paths } = this.#stack;
    const entries = groupBy(host.get(target) ?? [], ({ list, key, name }) => `${list} ${name ?? key}`);
    const fields = [...entries].flatMap(([field, all]) => {
      const last = all.at(-1) as (typeof all)[0];
      const { list, step } = last;
      const written = (list === 'files' && paths.get(target)?.parts) || [];
      // A later Ignition entry has replaced the file.
      if (written.some(({ layer }) => layer > last.layer)) return [];
      const setters = [...all, ...written].sort((a, b) => a.layer - b.layer).map((each) => this.#stack.layerOf(each));
      return {
        field: list === 'files' ? 'contents' : field,
        ...decide(this.#stack.layerOf(last), [...new Set(setters)]),
        path: formatPath(['spec', 'host', list, step]),
      };
    });
    return summarize('host', target, fields);
  }

  private explainPath(path: string): Explanation | undefined {
    const entry = this.#stack.paths.get(path);
    if (entry) return this.explainEntry(KINDS[entry.list ?? ''] ?? 'file', path, entry);
    if (path.startsWith(`${SYSTEMD_DIRECTORY}/`)) return this.explainUnit(path.slice(SYSTEMD_DIRECTORY.length + 1));
    const prefix = path === SHADOW_FILE ? 'passwordHash' : 'sshAuthorizedKeys';
    const users = [...this.users].filter(([name]) => path === SHADOW_FILE || path === sshKeysPath(name));
    const fields = users
      .flatMap(([, user]) => originsOf(user, this.#stack))
      .filter(({ field }) => field.startsWith(prefix));
    return summarize('user', path, fields);
  }

  private explainUnit(target: string): Explanation | undefined {
    const { units, paths } = this.#stack;
    if (units.has(target)) return this.explainEntry('unit', target, units.get(target));
    const [, unit, dropin = ''] = /^(?:([^/]+?)(?:\.d)?\/)?([^/]+)$/.exec(target) ?? [];
    const [holder, another] = (unit ? [unit] : [...units.keys()]).filter((name) =>
      units.get(name)?.entries('dropins').has(dropin),
    );
    if (holder === undefined || another !== undefined) {
      return paths.has(unitPath(target)) ? this.explainPath(unitPath(target)) : undefined;
    }
    return this.explainEntry('dropin', unitPath(holder, dropin), units.get(holder)?.entries('dropins').get(dropin));
  }

  private explainEntry(kind: Explanation['kind'], target: string, entry?: MergeNode): Explanation | undefined {
    if (!entry) return undefined;
    const configs = [...entry.displaced, ...entry.parts].map((part) => this.#stack.layerOf(part).name);
    return { kind, target, configs, fields: originsOf(entry, this.#stack) };
  }

  /** One field for each time that the item appears: these lists are concatenated, and nothing is overridden. */
  private explainList(list: ListSetting, target: string): Explanation | undefined {
    const matches = (value: string): boolean => target === list || value === target || value.startsWith(`${target}=`);
    const fields = this.#stack.layers.flatMap((layer) =>
      (layer.spec[list] ?? []).flatMap((item, index) =>
        splitKernelArguments([item])
          .filter(matches)
          .map((value) => ({ field: list, ...combined(layer), path: `spec.${list}[${index}]`, value })),
      ),
    );
    return summarize(list === 'extensions' ? 'extension' : 'kernelArgument', target, fields);
  }

  private explainSetting(setting: OsSetting): Explanation | undefined {
    const setters = settersOf(setting, this.#stack.layers);
    const winner = setters.at(-1);
    if (!winner) return undefined;
    const origin = {
      field: setting,
      ...decide(winner, setters),
      path: `spec.${setting}`,
      value: String(winner.spec[setting]),
    };
    return { kind: 'setting', target: setting, configs: setters.map(({ name }) => name), fields: [origin] };
  }
}

function summarize(kind: Explanation['kind'], target: string, fields: FieldOrigin[]): Explanation | undefined {
  const configs = [...new Set(fields.flatMap(({ overrides, setBy }) => [...overrides, setBy]))];
  return fields.length > 0 ? { kind, target, configs, fields } : undefined;
}
