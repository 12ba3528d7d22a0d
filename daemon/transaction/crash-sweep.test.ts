import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { packagePath } from '../../shared/runtime/package.js';
import { NEEDS_SPACE } from '../testing/faults.js';
import { LOSSES, overriding } from '../testing/power-loss.js';
import { Sweep } from '../testing/sweep.js';

/** Every pair of points, and every kind of loss at each. It takes hours. */
const isFull = Boolean(process.env.MCFG_FULL_SWEEP);
const kill = (at) => ({ at, kind: 'kill' });
const losses = Object.keys(LOSSES);
const prepared = () => new Sweep().prepare();

describe('a rich update ends whole', { timeout: isFull ? 0 : 600_000 }, () => {
  it('after a kill at any point', async () => {
    const sweep = await prepared();
    expect(await sweep.everywhere((at) => ({ faults: [kill(at)], backOut: true }))).toEqual([]);
    expect(readFileSync(packagePath('docs/daemon.md'), 'utf8')).toContain(`${sweep.points.length} points`);
  });

  it('after a kill at any point, and another during the recovery', async () => {
    const sweep = await prepared();
    // The second comes from 1 to 97 operations into the recovery, in an order that spreads them evenly.
    const plan = (at) => ({ faults: [kill(at), kill(at + 1 + ((at * 37) % 97))], backOut: at % 2 === 0 });
    expect(await sweep.everywhere(plan)).toEqual([]);
  });

  it.for([true, false])('after a second kill at any point of the recovery (backing out: %s)', async (backOut) => {
    const sweep = await prepared();
    const staged = sweep.points.lastIndexOf('run rpm-ostree kargs');
    const problems = [];
    for (const first of isFull ? sweep.points.keys() : [staged]) {
      const { operations } = await sweep.trial([kill(first)], { backOut });
      for (let second = first + 1; second < operations; second++) {
        problems.push((await sweep.trial([kill(first), kill(second)], { backOut })).problem);
      }
    }
    expect(problems.length).toBeGreaterThan(50);
    expect(problems.filter(Boolean)).toEqual([]);
  });

  it.for(isFull ? [0, 1, 2, 3] : [0])(
    'after a power cut at any point that loses unsynced writes (%i)',
    async (shift) => {
      const sweep = await prepared();
      const plan = (at) => ({ faults: [kill(at)], loss: losses[(at + shift) % losses.length], backOut: at % 3 > 0 });
      expect(await sweep.everywhere(plan)).toEqual([]);
    },
  );

  it('after any one write or command fails', async () => {
    const sweep = await prepared();
    const reboot = sweep.points.indexOf('run systemctl reboot');
    const plan = (at) => ({ faults: [{ at, kind: 'error' }], backOut: true, unaided: at <= reboot });
    expect(await sweep.everywhere(plan)).toEqual([]);
  });

  it('after the disk fills up at any point, and is given room again', async () => {
    const sweep = await prepared();
    const plan = (at, point) =>
      NEEDS_SPACE.test(point) ? { faults: [{ at, kind: 'full' }], backOut: true } : undefined;
    expect(await sweep.everywhere(plan)).toEqual([]);
  });
});

describe('the sweep', { timeout: 600_000 }, () => {
  /** The journal is the first thing that an update syncs: its contents, and then its directory. */
  const withoutSync = (skipped) => (host) => ({
    ...host,
    files: overriding(host.files, { sync: async (path) => (skipped.test(path) ? undefined : host.files.sync(path)) }),
  });

  it.for([
    ['its contents', /^\/var\/lib\/machine-config-daemon\/\.mcfg-tmp$/],
    ['its directory', /^\/var\/lib\/machine-config-daemon$/],
  ])('fails when the journal is left without the sync of %s', async ([, skipped]) => {
    const sweep = await prepared();
    sweep.sabotage = withoutSync(skipped);
    const midway = sweep.points.indexOf('create /etc/.mcfg-tmp');
    const plan = (at) => (at > midway ? { faults: [kill(at)], loss: 'records', backOut: true } : undefined);
    expect(await sweep.everywhere(plan, { stopAtFirst: true })).toHaveLength(1);
  });
});
