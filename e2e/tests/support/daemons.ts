/** Lets a test play a node's daemon, and so stop anywhere in an update. */
import { NodeAnnotation } from '../../../shared/api/names.js';
import { MachineConfigNodes, Nodes } from '../../../shared/api/resources.js';
import { asking, reporting } from '../../../shared/rollout/ideal-daemon.js';
import { withMachine } from '../../../shared/rollout/node-change.js';

export const annotationsOf = (short) =>
  Object.fromEntries(Object.entries(short).map(([key, value]) => [NodeAnnotation[key], value]));

export function playDaemons(plane) {
  const objects = async (name) => ({
    node: await plane.admin.get(Nodes, name),
    machine: await plane.admin.get(MachineConfigNodes, name),
  });
  const write = (name, { machine }) =>
    plane.admin.patch(MachineConfigNodes, name, [{ op: 'add', path: '/status', value: machine.status }], {
      type: 'json',
      subresource: 'status',
    });
  const say = async (name, fields) => write(name, reporting(await objects(name), fields));
  return {
    say,
    orders: async (name) => (await plane.admin.get(MachineConfigNodes, name)).spec,
    ask: async (name, level = 'Reboot') => write(name, asking(await objects(name), level)),
    /** Withdraws the request, as a daemon does that has finished or was called off. */
    finish: (name) => say(name, { phase: 'Idle', request: undefined }),
    /** Takes over a Node that the test has made, as its annotations describe it. The controller must not have seen it. */
    async adopt(node) {
      await plane.admin.create(MachineConfigNodes, withMachine({ node }).machine);
      await say(node.metadata.name, {});
    },
  };
}
