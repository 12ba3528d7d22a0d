import { expect, it } from 'vitest';
import { NodeAnnotation } from '../../shared/api/names.js';
import { nextRequest } from './gate.js';

const nodeWith = (annotations, unschedulable) => ({
  metadata: {
    name: 'n',
    annotations: Object.fromEntries(Object.entries(annotations).map(([name, value]) => [NodeAnnotation[name], value])),
  },
  spec: { unschedulable },
});
const ANSWERED = { desiredDrain: 'drain-old', lastAppliedDrain: 'drain-old' };
const SINGLE = { controlPlaneTopology: 'SingleReplica' };

it.each([
  ['an answered drain on a single node', nodeWith({ ...ANSWERED, ...SINGLE }, true), false],
  ['an open drain on a single node', nodeWith({ desiredDrain: 'drain-old', ...SINGLE }, false), false],
  ['an answered drain that someone uncordoned, before a repair', nodeWith(ANSWERED, false), true],
])('withdraws %s when it asks by token', (_, node, isRepair) => {
  expect(nextRequest(node, { desired: 'new', isRepair, token: 't' }).annotations).toEqual({
    desiredDrain: 'uncordon-new',
    disruptionRequested: 't',
  });
});
