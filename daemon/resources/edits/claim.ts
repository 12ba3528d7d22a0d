/** Parts of files that others own. Only the config's part is checked, and only that is taken back. */

import { isDeepStrictEqual } from 'node:util';
import { type Disk, type Edit, editsText } from '../../../shared/disk/model.js';
import { reservedReason } from '../../../shared/disk/reserved.js';
import { MIB } from '../../../shared/limits.js';
import { UpdateError } from '../../contract.js';
import { ABSENT, fileState, rewritten } from '../../disk/path-state.js';
import type { Stat, Tree } from '../../host/host.js';
import { type Claim, type Inspection, mismatch, octal, type Planning, refusal } from '../resource.js';
import { Lines, SlowPattern } from './lines.js';

/** The file is read at every check for drift, and its owner can make it any size. */
const MAX_FILE_MIB = 4;

const modeOf = (edits: Edit[]): number | undefined => edits.findLast(({ mode }) => mode !== undefined)?.mode;
const addsText = ({ block, line }: Edit): boolean => (block ?? line) !== undefined;

/** An edit is of the file that a link leads to, as it is for an editor. */
function placeOf(tree: Tree, path: string): { real: string; stat: Stat | undefined } {
  const real = tree.resolve(path, true);
  return { real, stat: tree.stat(real) };
}

function obstacleTo(edits: Edit[], stat: Stat | undefined): string | undefined {
  const hasText = edits.some(editsText);
  if (!stat || (stat.kind === 'directory' && !hasText)) return undefined;
  if (stat.kind !== 'file') return 'not a plain file';
  return hasText && stat.size > MAX_FILE_MIB * MIB ? `larger than ${MAX_FILE_MIB} MiB` : undefined;
}

function verify({ tree, findings, warnings }: Inspection, disk: Disk): void {
  for (const [path, edits] of disk.edits) {
    const { real, stat } = placeOf(tree, path);
    const [obstacle, mode] = [obstacleTo(edits, stat), modeOf(edits)];
    const report = (kind: string, detail: string): number => findings.push(mismatch(kind, 'file', path, detail));
    if (obstacle) report('edit', obstacle);
    if (!stat && !edits.some(addsText)) warnings.push(`${path} is not on the node, so there is nothing to edit`);
    if (stat && mode !== undefined && stat.mode !== mode)
      report('mode', `mode ${octal(stat.mode)}, not ${octal(mode)}`);
    if (obstacle || !edits.some(editsText)) continue;
    try {
      const lines = new Lines(tree.read(real), edits);
      for (const { name } of edits.filter((edit) => !lines.holds(edit))) report('edit', `the edit ${name} is undone`);
    } catch (error) {
      if (!(error instanceof SlowPattern)) throw error;
      report('edit', error.message);
    }
  }
}

function writeLines({ draft, users }: Planning, real: string, { contents }: Lines): void {
  const state = draft.stateAt(real);
  draft.set(real, state.kind === 'file' ? rewritten(real, state, contents) : fileState(contents, 0o644, users.root));
}

/** An edit that stays, and holds, is left where it is. So is a block that only gets other lines. */
function release(planning: Planning): void {
  const { from, to, draft, drift, ledger } = planning;
  for (const [path, had] of from.edits) {
    const [{ real, stat }, wanted, record] = [placeOf(draft, path), to.edits.get(path) ?? [], ledger.edits?.[path]];
    const hasDrifted = drift.some((finding) => finding.path === path && finding.kind === 'edit');
    const stays = (edit: Edit): boolean =>
      wanted.some((other) =>
        edit.block === undefined
          ? !hasDrifted && isDeepStrictEqual(edit, other)
          : other.block !== undefined && other.name === edit.name,
      );
    const leaving = had.filter((edit) => editsText(edit) && !stays(edit));
    if (stat?.kind === 'file' && leaving.length > 0) {
      const lines = new Lines(draft.read(real), had);
      for (const edit of leaving.toReversed()) lines.takeBack(edit, record);
      const last = record?.unterminated;
      if (last && lines.contents.toString('latin1').endsWith(`${last}\n`)) lines.lacksFinalNewline = true;
      if (record?.created && lines.contents.length === 0) draft.set(real, ABSENT);
      else writeLines(planning, real, lines);
    }
    if (!record) continue;
    record.replaced = record.replaced.filter(({ name }) => !leaving.some((edit) => edit.name === name));
    if (record.mode !== undefined && modeOf(wanted) === undefined) {
      if (draft.stat(real) && !obstacleTo([], stat)) draft.setAttributes(real, { mode: record.mode });
      record.mode = undefined;
    }
    if (wanted.length === 0) delete ledger.edits?.[path];
  }
}

function claimPath(planning: Planning, path: string, edits: Edit[]): void {
  const { from, draft, ledger } = planning;
  const { real, stat } = placeOf(draft, path);
  const [obstacle, reserved] = [obstacleTo(edits, stat), reservedReason(real, 'file', (each) => draft.resolve(each))];
  if (reserved) throw refusal('ReservedPath', reserved);
  if (obstacle) throw new UpdateError('PathConflict', `${path} cannot be edited: it is ${obstacle}`);
  const record = ledger.edits?.[path] ?? { replaced: [] };
  ledger.edits = { ...ledger.edits, [path]: record };

  const contents = edits.some(editsText) ? draft.read(real) : undefined;
  const lines = new Lines(contents, edits);
  for (const edit of edits.filter((each) => !lines.holds(each))) {
    if (!stat) record.created = true;
    if (lines.lacksFinalNewline) record.unterminated = contents?.toString('latin1').split('\n').at(-1);
    const was = lines.make(
      edit,
      from.edits.get(path)?.find(({ name }) => name === edit.name),
    );
    if (was) record.replaced.push({ name: edit.name, was });
    writeLines(planning, real, lines);
  }
  const [mode, present] = [modeOf(edits), draft.stat(real)];
  if (mode === undefined || !present) return;
  record.mode ??= present.mode;
  draft.setAttributes(real, { mode });
}

function claim(planning: Planning): void {
  for (const [path, edits] of planning.to.edits) {
    try {
      claimPath(planning, path, edits);
    } catch (error) {
      if (!(error instanceof SlowPattern)) throw error;
      throw new UpdateError('InvalidConfig', `${path}: ${error.message}`, { hint: 'Simplify its nested repeats.' });
    }
  }
}

export const edits: Claim = {
  ...{ release, claim, verify },
  paths: (files, disk) => [...disk.edits.keys()].map((path) => files.resolve(path, true)),
};
