import { isDeepStrictEqual } from 'node:util';
import {
  type MachineConfigNode,
  type MachineConfigNodeStatus,
  speaksProtocol,
} from '../../shared/api/machine-config-node.js';
import { PROTOCOL } from '../../shared/api/node-protocol.js';
import { MachineConfigNodes } from '../../shared/api/resources.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import { Informer } from '../../shared/runtime/informer.js';
import type { Logger } from '../../shared/runtime/log.js';

/** What the daemon was doing no longer applies: its orders have changed, or its MachineConfigNode is gone. */
export class Superseded extends Error {}

/** This node's MachineConfigNode: the only object that the daemon watches, and the only one that it changes. */
export class OwnMachine {
  readonly informer: Informer<MachineConfigNode>;
  readonly name: string;
  private readonly client: KubeClient;
  private writing: Promise<unknown> = Promise.resolve();

  constructor(client: KubeClient, name: string, options: { signal: AbortSignal; log: Logger }) {
    this.client = client;
    this.name = name;
    this.informer = new Informer(client, MachineConfigNodes, { ...options, fieldSelector: `metadata.name=${name}` });
  }

  get object(): MachineConfigNode {
    const machine = this.informer.get(this.name);
    if (!speaksProtocol(machine)) throw new Superseded(`the controller has no orders for ${this.name}`);
    return machine;
  }

  /** Says which protocol this daemon speaks. True once the controller has written its orders in the same one. */
  async introduce(): Promise<boolean> {
    const machine = this.informer.get(this.name);
    if (machine && machine.status?.protocol !== PROTOCOL) {
      const patch = { status: { protocol: PROTOCOL } };
      this.informer.observe(await this.client.patch(MachineConfigNodes, this.name, patch, { subresource: 'status' }));
    }
    return speaksProtocol(this.informer.get(this.name));
  }

  /**
   * Replaces the status, one write at a time, if it differs. With `ifOrdersOf`, the write is always made, and throws
   * unless the server still has that object's spec.
   */
  write(status: (stored: MachineConfigNode) => MachineConfigNodeStatus, ifOrdersOf?: MachineConfigNode): Promise<void> {
    const write = async (): Promise<void> => {
      const stored = this.object;
      const value: unknown = JSON.parse(JSON.stringify(status(stored)));
      const patch: object[] = [{ op: 'add', path: '/status', value }];
      if (ifOrdersOf) {
        if (!isDeepStrictEqual(ifOrdersOf.spec, stored.spec)) throw new Superseded('the orders have changed');
        patch.push({ op: 'replace', path: '/metadata/resourceVersion', value: stored.metadata.resourceVersion });
      } else if (isDeepStrictEqual(value, stored.status)) return;
      const options = { type: 'json', subresource: 'status' } as const;
      this.informer.observe(await this.client.patch(MachineConfigNodes, this.name, patch, options));
    };
    const turn = this.writing.then(write, write);
    this.writing = turn;
    return turn;
  }
}
