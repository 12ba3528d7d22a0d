import type { MachineConfigPool, Timing } from '../../shared/api/pool.js';
import type { Members } from '../../shared/pool/members.js';
import { hasFailed } from '../../shared/pool/node.js';

/** Measures how long drained nodes are out of service. Those that a restart of the controller interrupts are left out. */
export class NodeTimer {
  /** By pool, then by node: when the gate let it go, and for which config. */
  private readonly started = new Map<string, Map<string, { at: number; config: string }>>();
  private readonly measured = new Map<string, Timing>();

  measure({ metadata, spec, status }: MachineConfigPool, nodes: Members, now: number): Timing | undefined {
    const before = this.started.get(metadata.name);
    const out = nodes.active.filter(
      (node) => node.granted && (node.drain || before?.has(node.name)) && !hasFailed(node),
    );
    const running = new Map(out.map(({ name, desired }) => [name, before?.get(name) ?? { at: now, config: desired }]));
    this.started.set(metadata.name, running);

    let timing = this.measured.get(metadata.name) ?? status?.timing;
    for (const [name, { at, config }] of before ?? []) {
      const node = nodes.get(name);
      if (running.has(name) || !node || hasFailed(node)) continue;
      if (node.desired !== config || config !== spec.configuration?.name) continue;
      const { nodes: count = 0, seconds = 0 } = timing?.config === config ? timing : {};
      timing = { config, nodes: count + 1, seconds: (seconds * count + (now - at) / 1000) / (count + 1) };
      this.measured.set(metadata.name, timing);
    }
    return timing && { ...timing, seconds: Math.round(timing.seconds) };
  }
}
