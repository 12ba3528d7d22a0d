/** A cluster in memory: the real pipeline, with daemons that do at once whatever the gate allows. */
import { findCondition } from '../../api/kubernetes.js';
import { PoolAnnotation } from '../../api/names.js';
import { Memo } from '../../pool/memo.js';
import { findNamed, snapshotOf } from '../../pool/snapshot.js';
import { machineConfig, poolOf } from '../../render/testing/configs.js';
import { answer, mayDrain } from '../../rollout/gate.js';
import { arrived, asking, reporting } from '../../rollout/ideal-daemon.js';
import { applyChange } from '../../rollout/node-change.js';
import { NOW, node } from '../../rollout/testing/objects.js';
import { evaluate } from '../evaluate.js';

export class Cluster {
  pools = [];
  configs = [];
  nodes = [];
  machineConfigNodes = [];
  now = new Date(+NOW - 3_600_000);
  /** Each boot, as `node:arguments`. */
  boots = [];
  /** These fail their health check after any boot. */
  unbootable = [];
  memo = new Memo();

  /** `sizes` gives each pool's number of nodes. They have been on the pool's first render for an hour. */
  constructor(sizes) {
    for (const name of Object.keys(sizes)) this.addPool(name);
    this.control();
    for (const [name, size] of Object.entries(sizes)) {
      const options = { on: this.pool(name).spec.configuration.name, roles: [name] };
      for (let index = 0; index < size; index++) this.nodes.push(node(`${name}-${index}`, options));
    }
    this.control();
    this.now = new Date(+this.now + 3_600_000 - 1);
    this.control();
  }

  get snapshot() {
    return snapshotOf(this, { memo: this.memo });
  }

  pool = (name) => findNamed(this.pools, name);
  progress = (name) => findCondition(this.pool(name), 'InProgress');
  /** The nodes that have booted with this argument. */
  bootedWith = (argument) => this.boots.filter((boot) => boot.includes(argument)).map((boot) => boot.split(':')[0]);

  addPool(name, spec) {
    const pool = poolOf(name, name === 'master' ? [name] : undefined);
    const nodeSelector = { matchLabels: { [`node-role.kubernetes.io/${name}`]: '' } };
    this.pools.push({ ...pool, spec: { ...pool.spec, nodeSelector, ...spec } });
  }

  patch(name, spec) {
    Object.assign(this.pool(name).spec, spec);
  }

  resume(name) {
    this.pool(name).metadata.annotations = { [PoolAnnotation.resumeHalt]: this.pool(name).status.halt.since };
  }

  /** A node fails its health check with the kernel argument `bad`. */
  apply(name, argument, role = 'worker') {
    const generation = (findNamed(this.configs, name)?.metadata.generation ?? 0) + 1;
    const config = machineConfig(name, { kernelArguments: [argument] }, role);
    this.delete(name);
    this.configs.push({ ...config, metadata: { ...config.metadata, uid: name, generation } });
  }

  delete(name) {
    this.configs = this.configs.filter(({ metadata }) => metadata.name !== name);
  }

  objects = (name) => ({ node: findNamed(this.nodes, name), machine: findNamed(this.machineConfigNodes, name) });

  store({ node, machine }) {
    const { name, uid } = node.metadata;
    const registered = {
      ...machine,
      spec: { ...machine.spec, registration: { uid }, pool: { name: this.snapshot.nodes.get(name)?.pool ?? 'worker' } },
    };
    this.nodes = this.nodes.map((each) => (each.metadata.name === name ? node : each));
    this.machineConfigNodes = [...this.machineConfigNodes.filter((each) => each.metadata.name !== name), registered];
  }

  /** Deletes the Node. Its MachineConfigNode remembers whether it was down. */
  remove(name) {
    const deleted = { since: this.now.toISOString(), down: this.snapshot.nodes.get(name).down };
    this.write(name, {});
    this.objects(name).machine.spec.registration.deleted = deleted;
    this.nodes = this.nodes.filter(({ metadata }) => metadata.name !== name);
  }

  write(name, change) {
    this.store(applyChange(this.objects(name), change));
  }

  /** As the node's daemon. */
  report(name, fields) {
    this.store(reporting(this.objects(name), fields));
  }

  setCondition(name, type, status) {
    Object.assign(findCondition(findNamed(this.nodes, name), type), {
      status,
      lastTransitionTime: this.now.toISOString(),
    });
  }

  control() {
    this.now = new Date(+this.now + 1);
    for (const index of this.pools.keys()) {
      const { pool, target, changes } = evaluate(this.snapshot, this.pools[index], this.now);
      if (target.rendered && !findNamed(this.configs, target.rendered.metadata.name))
        this.configs.push(target.rendered);
      this.pools[index] = pool;
      for (const { node, change } of changes) this.write(node.name, change);
    }
  }

  advance(name) {
    const { current, desired, inFlight, drain, check, asks, owesRound } = this.snapshot.nodes.get(name);
    if (!inFlight || check?.verdict === 'Failed') return;
    if (current !== desired || owesRound || drain === 'done') {
      if (!asks) this.store(asking(this.objects(name), 'Reboot'));
      if (!mayDrain(this.snapshot, name, this.now)) return;
      this.write(name, { spec: answer(this.objects(name)) });
      const { spec, status } = this.objects(name).machine;
      this.report(name, { request: { ...status.request, started: true }, rebooted: spec.operation.reboot });
      const kernelArguments = findNamed(this.configs, desired).spec.kernelArguments ?? [];
      this.boots.push(`${name}:${kernelArguments}`);
      if (check && (kernelArguments.includes('bad') || this.unbootable.includes(name))) {
        const operation = { ...spec.operation, check: { ...check, verdict: 'Failed', failedCheck: 'bad' } };
        return this.write(name, { spec: { operation } });
      }
    }
    this.store(arrived(this.objects(name), desired));
  }

  /** Runs through every soak, until nothing more happens. */
  finish() {
    this.run();
    while (this.pools.some(({ status }) => status.canary?.healthySince || status.round?.healthySince)) this.run(3600);
  }

  /** Lets that many seconds pass, then runs until nothing more happens. */
  run(seconds = 0) {
    this.now = new Date(+this.now + seconds * 1000);
    for (let before; before !== JSON.stringify([this.nodes, this.machineConfigNodes, this.pools]); ) {
      before = JSON.stringify([this.nodes, this.machineConfigNodes, this.pools]);
      this.control();
      for (const { metadata } of this.nodes) this.advance(metadata.name);
    }
  }
}
