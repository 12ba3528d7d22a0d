/** How fast a pool rolls out, and what would hold it back. */
import type { Node } from '../../shared/api/kubernetes.js';
import { isHealthy } from '../../shared/api/node-state.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { unavailableLimit } from '../../shared/rollout/budget.js';
import { stepSizes } from '../../shared/rollout/canary.js';
import { someOf } from '../output/text.js';

export interface Pace {
  maxUnavailable: number;
  waves: number;
  notes: string[];
}

export function paceOf(pool: MachineConfigPool, nodes: Node[], machineCount: number, moving: number): Pace {
  const maxUnavailable = unavailableLimit(pool, machineCount);
  if (moving === 0) return { maxUnavailable, waves: 0, notes: [] };

  const notes: string[] = [];
  const down = nodes.filter((node) => !isHealthy(node)).map(({ metadata }) => metadata.name);
  if (down.length > 0) {
    const effect = down.length >= maxUnavailable ? 'no other node starts until then' : 'fewer nodes go at once';
    notes.push(`${someOf(down)} must be back in service to update; with maxUnavailable ${maxUnavailable}, ${effect}`);
  }
  if (pool.spec.rollout?.maintenanceWindows?.length)
    notes.push('drains and reboots start only in its maintenance windows');

  const atOnce = Math.max(1, maxUnavailable - down.length);
  const stages = [...stepSizes(pool, machineCount).filter((size) => size < moving), moving];
  const waves = stages.reduce((sum, size, index) => sum + Math.ceil((size - (stages[index - 1] ?? 0)) / atOnce), 0);
  return { maxUnavailable, waves, notes };
}
