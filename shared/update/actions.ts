import type { DisruptionAction } from '../api/machine-configuration.js';
import type { Disruption } from './model.js';

/** Such as `Restart crio.service`. Two actions with the same description are the same action. */
export function describeAction(action: DisruptionAction): string {
  if (action.type === 'Reload') return `Reload ${action.reload.serviceName}`;
  if (action.type === 'Restart') return `Restart ${action.restart.serviceName}`;
  return action.type;
}

/**
 * Joins the lists of several policies, each action once. Every list keeps its own order, so a restart that one policy
 * puts after DaemonReload never runs before it. Otherwise, and where two lists contradict, the earlier list decides.
 */
export function combineActions(lists: DisruptionAction[][]): DisruptionAction[] {
  const actions = lists.flat().filter(({ type }) => type !== 'None');
  if (actions.some(({ type }) => type === 'Reboot')) return [{ type: 'Reboot' }];
  if (actions.length === 0) return [{ type: 'None' }];

  const byName = new Map(actions.map((action) => [describeAction(action), action]));
  let queues = [...new Set(lists)].map((list) =>
    [...new Set(list.map(describeAction))].filter((name) => byName.has(name)),
  );
  const ordered: DisruptionAction[] = [];
  while (byName.size > 0) {
    const names = [...byName.keys()];
    const next = names.find((name) => queues.every((queue) => queue.indexOf(name) <= 0)) ?? (names[0] as string);
    ordered.push(byName.get(next) as DisruptionAction);
    byName.delete(next);
    queues = queues.map((queue) => queue.filter((name) => name !== next));
  }
  return ordered;
}

export const reboots = ({ actions }: Disruption): boolean => actions.some(({ type }) => type === 'Reboot');

export const disrupts = ({ actions }: Disruption): boolean =>
  actions.some(({ type }) => type !== 'None' && type !== 'Drain');
