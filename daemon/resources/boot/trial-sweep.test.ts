/** A change of kernel arguments, from its journal until it is kept, with a power cut at each point. */
import { expect, it } from 'vitest';
import { config } from '../../testing/configs.js';
import { Faults } from '../../testing/faults.js';
import { LOSSES, PowerLoss } from '../../testing/power-loss.js';
import { createRig } from '../../testing/rig.js';
import { exists, scratch } from '../../testing/roots.js';

const [before, after] = ['old', 'new'].map((name) => config(name, { kernelArguments: [name] }));
const losses = Object.keys(LOSSES);

/** Ends on the new config, or on the old one if the cut came during the trial. */
async function cutAt(osTool, at) {
  const rig = await createRig({ osTool });
  await rig.converge(before);
  const [faults, power] = [
    Object.assign(new Faults(), { planned: [{ at, kind: 'kill' }] }),
    new PowerLoss(rig.root, scratch()),
  ];
  rig.wrap = (host) => faults.wrap({ ...host, files: power.wrap(host.files) });
  await rig.converge(after).catch(async (error) => {
    if (faults.struck.length === 0) throw error;
    power.cut(losses[at % losses.length]);
    await rig.reboot({ clean: false });
    await rig.converge(after).catch((failure) => expect(failure.reason).toBe('TrialBootFailed'));
  });
  const { current, pending, onTrial } = await (await rig.start()).inspect();
  // A kernel upgrade must not bring back what was given up, nor lose what was kept.
  await rig.machine.connect().host.run(['update-grub']);
  await rig.reboot();
  expect(
    [pending, onTrial, exists(rig.root, 'boot/grub/custom.cfg'), rig.machine.bootedKernelArguments().slice(2)],
    faults.struck.join(),
  ).toEqual([undefined, false, false, [current.metadata.name]]);
  await rig.machine.cutPower();
  return { points: faults.points.length, outcome: current.metadata.name };
}

it.for(['grub', 'ostree'])(
  'a trial through %s ends whole after a power cut at any point',
  async (osTool) => {
    const { points } = await cutAt(osTool, -1);
    const outcomes = new Set();
    for (let at = 0; at < points; at++) outcomes.add((await cutAt(osTool, at)).outcome);
    expect([...outcomes].sort()).toEqual(['new', 'old']);
  },
  600_000,
);
