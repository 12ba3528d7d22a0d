/** A modelled machine, and the least that a daemon does to drive the engine on it. */
import { onTestFinished } from 'vitest';
import { createMachine } from '../model/machine.js';
import { openNode } from '../node.js';
import { log, scratch } from './roots.js';

export async function createRig({ root = scratch(), wrap = (host) => host, ...options } = {}) {
  const rig = { root, reboots: [], services: [], commands: [], rebootAsked: false, wrap };
  const machine = await createMachine({
    root,
    onReboot: (by) => {
      rig.reboots.push(by);
      rig.rebootAsked = true;
    },
    onServiceAction: (action, unit) => rig.services.push([action, unit].filter(Boolean).join(' ')),
    ...options,
  });
  onTestFinished(() => machine.cutPower());
  let connection;

  /** Kills the daemon, if there is one, and starts another. */
  async function start() {
    connection?.kill();
    connection = machine.connect();
    const { run } = connection.host;
    const recorded = (argv, ...rest) => {
      rig.commands.push(argv.join(' '));
      return run(argv, ...rest);
    };
    return openNode(rig.wrap({ ...connection.host, run: recorded }), { log });
  }

  async function reboot({ clean = true } = {}) {
    rig.rebootAsked = false;
    await (clean ? machine.shutDown() : machine.cutPower());
    return machine.boot();
  }

  /** One daemon's life: it ends when the node is on `target`, or asks for a reboot. */
  async function step(target, { guard, ...prepareOptions } = {}) {
    const node = await start();
    const { pending } = await node.inspect();
    if (pending && (pending.target === target.metadata.name || !(await node.abandon()))) {
      const result = await node.resume({ guard });
      if (result === 'rebooting' || pending.target === target.metadata.name) return result;
    }
    const update = await node.prepare(target, prepareOptions);
    await node.fetch(update);
    // As a daemon does, it plans again if the plan no longer holds.
    const again = (error) =>
      error.reason === 'NodeChanged' ? step(target, { guard, ...prepareOptions }) : Promise.reject(error);
    return node.apply(update, { guard }).catch(again);
  }

  async function converge(target, options = {}) {
    while ((await step(target, options)) === 'rebooting') await reboot();
    if (!options.guard) await (await start()).keepBoot();
  }

  /** Runs the guard now, as its timer would. */
  async function fireGuard() {
    await machine.connect().host.run(['systemctl', 'start', '--', 'mcfg-guard.service']);
    await machine.idle();
  }

  return Object.assign(rig, { fireGuard, machine, start, reboot, step, converge });
}

/** For `wrap`: the commands that match get this answer instead of the model's. */
export const answering = (pattern, answer) => (host) => ({
  ...host,
  run: async (argv, ...rest) =>
    pattern.test(argv.join(' ')) ? { exitCode: 0, stdout: '', stderr: '', ...answer } : host.run(argv, ...rest),
});
