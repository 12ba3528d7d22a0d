import type { LabelSelector } from './kubernetes.js';

type Labels = Record<string, string> | undefined;

export function isEmptySelector(selector: LabelSelector | undefined): boolean {
  return Object.keys(selector?.matchLabels ?? {}).length === 0 && !selector?.matchExpressions?.length;
}

/** Kubernetes' own rule, as budgets use it: a missing selector matches nothing, and an empty one everything. */
export function matchesSelector(selector: LabelSelector | undefined, labels: Labels): boolean {
  if (!selector) return false;
  const labelled = (key: string): string | undefined =>
    labels && Object.hasOwn(labels, key) ? labels[key] : undefined;
  return (
    Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labelled(key) === value) &&
    (selector.matchExpressions ?? []).every(({ key, operator, values }) => {
      const value = labelled(key);
      const listed = value !== undefined && (values ?? []).includes(value);
      if (operator === 'In') return listed;
      if (operator === 'NotIn') return !listed;
      if (operator === 'Exists') return value !== undefined;
      return operator === 'DoesNotExist' && value === undefined;
    })
  );
}

/** A pool's rule, under which an empty selector matches nothing either. */
export function poolSelects(selector: LabelSelector | undefined, labels: Labels): boolean {
  return !isEmptySelector(selector) && matchesSelector(selector, labels);
}
