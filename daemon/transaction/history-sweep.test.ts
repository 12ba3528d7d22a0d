/** Seeded properties over random histories of configs, on a root that is only a directory. */
import fs from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { createRootHost } from '../host/node-host.js';
import { config } from '../testing/configs.js';
import { furnish, history, isRefusal, RUNS } from '../testing/histories.js';
import { applyTo, diskOf, findingsOn, osRoot, scratch, snapshot } from '../testing/roots.js';

function newNode(root) {
  fs.rmSync(root, { recursive: true, force: true });
  return furnish(osRoot(root));
}

/** False if the config cannot be on this node, and then nothing may have changed. */
async function tryApply(root, target) {
  const before = snapshot(root);
  try {
    await applyTo(root, target);
    return true;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    expect(snapshot(root)).toEqual(before);
    return false;
  }
}

async function holds(property) {
  const [root, other] = [scratch(), scratch()];
  let [applied, tried] = [0, 0];
  const apply = async (target, on = root) => {
    const worked = await tryApply(on, target);
    [applied, tried] = [applied + Number(worked), tried + 1];
    return worked;
  };
  await fc.assert(
    fc.asyncProperty(history, (configs) => property(configs, { root: newNode(root), other, apply })),
    RUNS,
  );
  // Most must get through, or the property says little.
  expect(applied / tried).toBeGreaterThan(0.5);
}

describe('any history of configs', { timeout: 600_000 }, () => {
  it('followed by an empty one restores the disk, and leaves no record', () =>
    holds(async (configs, { root, apply }) => {
      const before = diskOf(root);
      for (const each of configs) await apply(each);
      await applyTo(root, config('empty'));
      expect(diskOf(root)).toEqual(before);
      expect(fs.readdirSync(join(root, 'etc/machine-config-daemon'))).toEqual(['currentconfig']);
      expect(fs.readdirSync(join(root, 'var/lib/machine-config-daemon'))).toEqual(['state.json']);
    }));

  it('leaves the disk that a new node gets from the last one', () =>
    holds(async (configs, { root, other, apply }) => {
      let worked;
      for (const each of configs) worked = await apply(each);
      expect(await apply(configs.at(-1), newNode(other))).toBe(worked);
      if (worked) expect(diskOf(root)).toEqual(diskOf(other));
    }));

  it('writes what validates, and what needs no more changes', () =>
    holds(async (configs, { root, apply }) => {
      for (const each of configs) {
        if (!(await apply(each))) continue;
        expect(await findingsOn(root, each)).toEqual([]);
        const written = diskOf(root);
        expect((await applyTo(root, each)).plan.changes).toEqual([]);
        expect(diskOf(root)).toEqual(written);
      }
    }));

  it('loses no hand edit, and repairs each', () =>
    holds(async (configs, { root, apply }) => {
      const edits = [];
      for (const each of configs) {
        if (!(await apply(each))) continue;
        expect(await findingsOn(root, each)).toEqual([]);
        const { path } = each.spec.config.storage.files[0] ?? {};
        const real = path && join(root, createRootHost(root).files.resolve(path));
        if (!real) continue;
        edits.push(`edited on ${each.metadata.name}`);
        fs.writeFileSync(real, edits.at(-1));
      }
      await applyTo(root, config('empty'));
      const everything = JSON.stringify(snapshot(root));
      expect(edits.filter((edit) => !everything.includes(edit))).toEqual([]);
    }));
});
