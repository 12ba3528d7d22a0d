/** Enabling, disabling and unmasking, as changes to links. The ledger holds what each link was before. */

import { posix } from 'node:path';
import type { Disk } from '../../../shared/disk/model.js';
import { MASK_TARGET, SYSTEMD_DIRECTORY } from '../../../shared/disk/paths.js';
import { Draft } from '../../disk/draft.js';
import { ABSENT, PLAIN_DIRECTORY, type Step } from '../../disk/path-state.js';
import { writeOwn } from '../../disk/write.js';
import type { Files } from '../../host/host.js';
import { findUnitFile, installationOf, isPackaged, type UnitFile } from '../../os/unit-files.js';
import { enablingLinks, systemPresets } from '../../os/unit-links.js';
import { Users } from '../../os/users.js';
import { IGNITION_PRESET } from '../../paths.js';
import type { Ledger } from '../../records/state.js';
import type { Claim, Planning } from '../resource.js';
import { checkUnits, unitPaths } from './verify.js';

type UnitPlanning = Pick<Planning, 'to' | 'draft' | 'users'> & { ledger: Ledger };

function putLink({ draft, users }: UnitPlanning, path: string, target: string | null): void {
  const stat = draft.stat(path);
  if ((stat && stat.kind !== 'link') || (stat?.target ?? null) === target) return;
  draft.set(path, target === null ? ABSENT : { kind: 'link', target, ...users.root });
}

function changeLink(planning: UnitPlanning, path: string, target: string | null): void {
  const { to, draft, ledger } = planning;
  if (to.entries.has(path)) return;
  if (!(path in ledger.unitLinks)) ledger.unitLinks[path] = draft.stat(path)?.target ?? null;
  putLink(planning, path, target);
}

/** A unit, and those that its Also= takes along, unless the config speaks of them itself. */
function withCompanions(planning: UnitPlanning, name: string, found = new Map<string, UnitFile>()): UnitFile[] {
  const unit = findUnitFile(planning.draft, name);
  if (!unit || unit.masked || found.has(unit.name)) return [];
  found.set(unit.name, unit);
  for (const other of installationOf(planning.draft, unit).also) {
    if (planning.to.units.get(other)?.enabled === undefined) withCompanions(planning, other, found);
  }
  return [...found.values()];
}

/** Nobody recorded what came before, so the OS's presets stand in for it, as they do upstream. */
function inheritLinks(planning: Planning): void {
  const { from, draft, ledger } = planning;
  const declared = [...from.units].filter(([, { enabled }]) => enabled !== undefined);
  if (declared.length === 0) return;
  const [linksOf, preset] = [enablingLinks(draft), systemPresets(draft)];
  for (const [name, { enabled }] of declared) {
    for (const unit of withCompanions(planning, name)) {
      const wasEnabled = isPackaged(draft, unit.name) && (preset(unit.name) ?? enabled);
      if (wasEnabled === enabled) continue;
      const links = enabled ? linksOf(unit.name) : installationOf(draft, unit).links;
      for (const link of links.filter((path) => !(path in ledger.unitLinks) && !from.entries.has(path))) {
        ledger.unitLinks[link] = enabled ? null : unit.path;
      }
    }
  }
}

function release(planning: Planning): void {
  // It repeats the node's first config, and would go on excusing units that are no longer as the config says.
  if (planning.inherited && !planning.to.entries.has(IGNITION_PRESET)) planning.draft.set(IGNITION_PRESET, ABSENT);
  if (planning.inherited) inheritLinks(planning);
  for (const [path, target] of Object.entries(planning.ledger.unitLinks)) putLink(planning, path, target);
  planning.ledger.unitLinks = {};
}

function enable(planning: UnitPlanning, name: string): void {
  for (const unit of withCompanions(planning, name)) {
    for (const link of installationOf(planning.draft, unit).links) {
      if (!planning.draft.stat(link)) changeLink(planning, link, unit.path);
    }
  }
}

function disable(planning: UnitPlanning, names: string[]): void {
  if (names.length === 0) return;
  const linksOf = enablingLinks(planning.draft);
  for (const name of names) {
    const units = new Set([name, ...withCompanions(planning, name).map((unit) => unit.name)]);
    for (const link of [...units].flatMap(linksOf)) changeLink(planning, link, null);
  }
}

function claim(planning: UnitPlanning): void {
  const { to, draft } = planning;
  const names = [...to.units.keys()].sort();
  for (const name of names.filter((each) => to.units.get(each)?.masked === false)) {
    const path = `${SYSTEMD_DIRECTORY}/${name}`;
    if (draft.stat(path)?.target === MASK_TARGET) changeLink(planning, path, null);
  }
  const wanted = (enabled: boolean | undefined): string[] =>
    names.filter((name) => to.units.get(name)?.enabled === enabled);
  disable(planning, wanted(false));

  const undecided = wanted(undefined).filter((name) => to.entries.has(`${SYSTEMD_DIRECTORY}/${name}`));
  const byPreset = undecided.length > 0 ? undecided.filter(systemPresets(draft)) : [];
  for (const name of [...wanted(true), ...byPreset]) enable(planning, name);
}

/** The links that the config's units lack on the disk as it is. `ledger` is edited, as in any planning. */
function linkSteps(files: Files, to: Disk, ledger: Ledger): Step[] {
  const users = new Users(files);
  const draft = new Draft(files, { ...PLAIN_DIRECTORY, ...users.root }, ledger.created);
  claim({ to, draft, users, ledger });
  ledger.created = [...draft.created];
  return draft.steps();
}

export const units: Claim = {
  ...{ release, claim, verify: checkUnits, paths: unitPaths },
  placesOf({ node, draft }) {
    const lookups = [node.files, draft].map((tree) => enablingLinks(tree));
    return ({ kind, path, fields }) => (kind === 'unit' && !fields ? lookups.flatMap((linksOf) => linksOf(path)) : []);
  },
  async adopt({ files }, disk, ledger, write) {
    if (!files.stat(IGNITION_PRESET)) return;
    await write(linkSteps(files, disk, structuredClone(ledger)));
    if (!disk.entries.has(IGNITION_PRESET)) await writeOwn(files, [{ path: IGNITION_PRESET, state: ABSENT }]);
  },
  /** A unit that came with an image or a package is started or stopped, as the boot would have left it with its links. */
  async catchUp({ files, run }, disk, ledger, write, isNewOs) {
    const added = isNewOs ? linkSteps(files, disk, ledger) : [];
    if (!run || added.length === 0) return;
    await write(added);
    // Whether they run is for the health check to judge.
    await run(['systemctl', 'daemon-reload']);
    for (const unit of new Set(added.map(({ path }) => posix.basename(path)).filter((name) => disk.units.has(name)))) {
      await run(['systemctl', disk.units.get(unit)?.enabled === false ? 'stop' : 'start', '--no-block', '--', unit]);
    }
  },
};
