import fc from 'fast-check';
import { expect, it } from 'vitest';
import { furnish, history, isRefusal, RUNS } from '../testing/histories.js';
import { createRig } from '../testing/rig.js';
import { snapshot } from '../testing/roots.js';

/** The guard's own files, and the password, which is left to the daemon. */
const LEFT_OUT = /^\/(proc|run|var\/lib\/machine-config-daemon|etc\/shadow)$|mcfg-guard|timers\.target\.wants/;

it("the guard's script alone undoes any update", { timeout: 600_000 }, async () => {
  let undone = 0;
  const property = fc.asyncProperty(history, async (configs) => {
    const rig = await createRig();
    const refused = (error) => (isRefusal(error) ? 'refused' : Promise.reject(error));
    const disk = () => snapshot(rig.root, (path) => LEFT_OUT.test(path));
    furnish(rig.root);
    for (const each of configs.slice(0, -1)) await rig.converge(each).catch(refused);
    const before = disk();
    const guard = { attempt: '1', timeoutSeconds: 3600 };
    if ((await rig.converge(configs.at(-1), { guard }).catch(refused)) === 'refused') return;

    await rig.machine.connect().host.run(['systemctl', 'start', 'mcfg-guard.service']);
    await rig.machine.idle();
    expect(disk()).toEqual(before);
    undone++;
  });
  await fc.assert(property, { ...RUNS, numRuns: Math.ceil(RUNS.numRuns / 3) });
  expect(undone).toBeGreaterThan(5);
});
