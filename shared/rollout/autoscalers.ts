/** Asks autoscalers to leave a node alone. A drained node looks unused to them, and a canary must outlast its soak. */
import type { Node } from '../api/kubernetes.js';
import { NodeAnnotation, SCALE_DOWN_ANNOTATIONS } from '../api/names.js';
import type { NodeChange } from './node-change.js';

/** An annotation that someone else has set is neither changed nor removed, so the Node lists those that are ours. */
export function holdScaleDown(
  node: Node | undefined,
  holds: boolean,
): Pick<NodeChange, 'annotations' | 'otherAnnotations'> {
  const present = node?.metadata.annotations ?? {};
  const listed = present[NodeAnnotation.scaleDownHeld]?.split(',') ?? [];
  const ours = SCALE_DOWN_ANNOTATIONS.filter(
    (key) => !(key in present) || (listed.includes(key) && present[key] === 'true'),
  );
  return {
    annotations: { scaleDownHeld: (holds && ours.join(',')) || null },
    otherAnnotations: Object.fromEntries(ours.map((key) => [key, holds ? 'true' : null])),
  };
}
