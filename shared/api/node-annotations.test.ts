import fc from 'fast-check';
import { expect, it } from 'vitest';
import { viewOf } from '../pool/node.js';
import { withMachine } from '../rollout/node-change.js';
import { node, SEEDED } from '../rollout/testing/objects.js';
import { SCHEMAS } from './generated/schemas.js';
import { API_VERSION } from './names.js';

const FIELDS = {
  healthCheck: {
    config: 'B',
    previous: 'A',
    attempt: '1',
    timeoutSeconds: 9,
    daemonSets: [],
    guard: true,
    verdict: 'Failed',
    failedCheck: 'x',
  },
  updateProgress: { config: 'B', attempt: '1', stage: 'Reverted', problem: 'x' },
  drainBlockedBy: { message: 'x', pod: 'a/b', since: 'x' },
  disruptionHeldBy: { rule: 'pause', message: 'x' },
  automaticRepairs: { config: 'A', count: 1, lastAt: 'x', stopped: true },
};

it('reads annotations of any shape into orders that the CRD accepts', () => {
  const odd = fc.oneof(fc.jsonValue(), fc.constant({ toString: 1 }));
  const spoilt = (fields) =>
    fc
      .dictionary(fc.constantFrom(...Object.keys(fields)), odd, { maxKeys: 2 })
      .map((some) => ({ version: 1, ...fields, ...some }));
  const annotations = fc.record(
    Object.fromEntries(
      Object.entries(FIELDS).map(([name, fields]) => [name, fc.oneof(spoilt(fields), fc.json(), fc.string())]),
    ),
  );
  fc.assert(
    fc.property(annotations, (values) => {
      const object = node('n', { desiredConfig: 'B', desiredDrain: 'drain-B', ...values });
      const { validate } = SCHEMAS[`${API_VERSION} MachineConfigNode`];
      expect(validate(withMachine({ node: object }).machine), JSON.stringify(validate.errors)).toBe(true);
      expect(['string', 'undefined']).toContain(typeof viewOf(object, []).haltCause);
    }),
    SEEDED,
  );
});
