/** Kernel modules named in modules-load.d. One that was loaded before any config named it is never unloaded. */

import type { NodeContext } from '../../context.js';
import type { Host } from '../../host/host.js';
import type { EffectRecords } from '../../records/journal.js';
import { changesOf, type Effect, type Planning, reportNotInForce, wasActivated } from '../resource.js';
import { appliesTo, filesOfKind, knownOn, systemdFiles } from './known.js';

/** With the file that names it. The kernel spells a name with underscores. */
function modulesIn(files: Map<string, string>): Map<string, string> {
  const namesIn = (text: string): string[] => text.match(/(?<=^[ \t]*)\w[\w-]*(?=\s*$)/gm) ?? [];
  return new Map([...files].flatMap(([path, text]) => namesIn(text).map((name) => [name.replaceAll('-', '_'), path])));
}

/** modprobe also knows aliases, and the modules that are built in and have no directory here. */
async function isLoaded({ files, run }: Host, name: string): Promise<boolean> {
  if (files.stat(`/sys/module/${name}`)) return true;
  const { exitCode, stdout = '' } = (await run?.(['modprobe', '--dry-run', '--verbose', '--', name])) ?? {};
  return exitCode === 0 && !/^insmod/m.test(stdout);
}

async function plan(planning: Planning): Promise<EffectRecords> {
  const { node, draft, to, ledger } = planning;
  const changes = changesOf(planning).filter(({ path }) => knownOn(draft, path)?.readBack === 'modules');
  if (!node.run || changes.length === 0) return {};
  const [wanted, ours] = [modulesIn(filesOfKind(draft, to, 'modules')), ledger.modules ?? []];
  const absent: string[] = [];
  for (const name of wanted.keys()) if (!(await isLoaded(node, name))) absent.push(name);
  ledger.modules = [...wanted.keys()].filter((name) => absent.includes(name) || ours.includes(name));

  const paths = changes.filter((change) => appliesTo(planning, change)).map(({ path }) => path);
  if (paths.length === 0) return {};
  const remaining = modulesIn(systemdFiles(draft, 'modules-load.d'));
  const load = absent.filter((name) => paths.includes(wanted.get(name) ?? ''));
  return { modules: { load, unload: ours.filter((name) => !remaining.has(name)) } };
}

/** A module that does not load shows when it is read back. */
async function change({ run, log }: NodeContext, load: string[], unload: string[]): Promise<undefined> {
  for (const name of unload.toReversed()) {
    const result = await run?.(['modprobe', '--remove', '--', name]);
    if (result?.exitCode !== 0) log.warn({ module: name }, 'is in use, and stays loaded until the next boot');
  }
  for (const name of load) await run?.(['modprobe', '--use-blacklist', '--', name]);
}

export const modules: Effect = {
  plan,
  activate: async (node, { modules }) => modules && change(node, modules.load, modules.unload),
  undo: async (node, journal) =>
    journal.modules && wasActivated(node, journal)
      ? change(node, journal.modules.unload, journal.modules.load)
      : undefined,
  async readBack(inspection, disk) {
    const { node, tree } = inspection;
    for (const [name, path] of node.run ? modulesIn(filesOfKind(tree, disk, 'modules')) : []) {
      if (await isLoaded(node, name)) continue;
      const cause = "it was not applied, is blocked in modprobe.d, or is not among this kernel's modules";
      reportNotInForce(inspection, path, `the module ${name} of ${path} is not loaded: ${cause}`);
    }
  },
};
