import { describe, expect, it } from 'vitest';
import { checkObject } from './check-object.js';
import { SCHEMAS } from './generated/schemas.js';
import { groupByKind, KINDS, kindOf } from './kinds.js';

const objectOf = ({ apiVersion, kind }, fields) => ({ apiVersion, kind, metadata: { name: 'a' }, ...fields });
const check = (kind, fields, options) => checkObject(kind, objectOf(kind, fields), options);
const brief = (diagnostics) => diagnostics.map(({ code, path, message }) => `${code} ${path}: ${message}`);
const window = (fields) => ({ rollout: { maintenanceWindows: [{ start: '22:00', end: '04:00', ...fields }] } });
const policy = (...files) => ({ spec: { nodeDisruptionPolicy: { files } } });

it('has a schema for every kind of our own groups', () => {
  const ours = Object.values(KINDS).filter(({ apiVersion }) => apiVersion.startsWith('machineconfiguration.'));
  expect(ours.filter(({ apiVersion, kind }) => !SCHEMAS[`${apiVersion} ${kind}`])).toEqual([]);
});

it('tells kinds apart by their group, and reads only the singleton of its name', () => {
  expect(kindOf({ apiVersion: 'v1', kind: 'Node' })).toBe(KINDS.nodes);
  expect(kindOf({ apiVersion: 'example.com/v1', kind: 'Node' })).toBeUndefined();
  const named = (name) => objectOf(KINDS.configurations, { metadata: { name } });
  expect(groupByKind([named('other'), named('cluster')]).configurations).toEqual([named('cluster')]);
});

describe('a pool', () => {
  it.each([
    { maxUnavailable: 2 },
    { maxUnavailable: '10%', paused: null },
    { rollout: { steps: [1, '50%'], healthTimeout: '1m30s', onFailure: 'Revert' } },
    window({ days: ['Mon'], timeZone: 'Europe/Berlin' }),
    { nodeSelector: { matchExpressions: [{ key: 'a', operator: 'Exists' }] } },
  ])('may have %j', (spec) => {
    expect(check(KINDS.pools, { spec })).toEqual([]);
  });

  it.each([
    [undefined, /^missing-field spec: is required/],
    [{ paused: 'true' }, /^wrong-type spec.paused: must be true or false, not a string/],
    [{ maxUnavailable: 1.5 }, /^wrong-type spec.maxUnavailable: must be a whole number or a string/],
    [{ maxUnavailable: '2' }, /^invalid-value spec.maxUnavailable: must be a number of nodes/],
    [{ rollout: { drift: 'banana' } }, /^invalid-value spec.rollout.drift: must be one of Report, Repair/],
    [{ rollout: { drift: 1 } }, /^wrong-type spec.rollout.drift/],
    [{ rollout: { steps: [1, null] } }, /^wrong-type spec.rollout.steps\[1\]: .* not empty/],
    [{ rollout: { revisionHistoryLimit: -1 } }, /must be at least 0/],
    [window({ timeZone: 'Mars/Olympus' }), /^invalid-value .*timeZone: must be an IANA time zone/],
    [window({ end: undefined }), /^missing-field .*\[0\].end/],
    [{ nodeSelector: { matchLabels: { 'a.b/c': true } } }, /^wrong-type spec.nodeSelector.matchLabels\["a.b\/c"\]/],
  ])('may not have %j', (spec, expected) => {
    expect(brief(check(KINDS.pools, { spec }))).toEqual([expect.stringMatching(expected)]);
  });

  it('becomes what a server would store', () => {
    const pool = objectOf(KINDS.pools, {
      metadata: { name: 'a', namespace: 'from-kustomize', labels: null },
      spec: { paused: null, rollout: { healthTimeOut: '1m' }, osImageStream: { any: null } },
    });
    expect(checkObject(KINDS.pools, pool)).toMatchObject([
      { severity: 'warning', code: 'unknown-key', config: 'a', hint: 'did you mean healthTimeout?' },
    ]);
    expect(pool).toEqual(objectOf(KINDS.pools, { spec: { rollout: {}, osImageStream: { any: null } } }));
  });

  it('from a dump is only checked for what makes it unsafe to read', () => {
    const stored = (fields) => brief(check(KINDS.pools, fields, { stored: true }));
    expect(stored({ metadata: { name: 'A_' }, spec: { newer: 1, maxUnavailable: '2' }, extra: 1 })).toEqual([]);
    expect(stored({})).toEqual([]);
    expect(stored({ status: { conditions: {} } })).toEqual([expect.stringMatching(/^wrong-type status.conditions/)]);
  });
});

it.each([
  [{ name: '50_a' }, 'invalid-name metadata.name'],
  [{ name: 'a..b' }, 'invalid-name metadata.name'],
  [{ name: 'a'.repeat(254) }, 'invalid-name metadata.name'],
  [{ name: 50 }, 'wrong-type metadata.name'],
  [{ labels: { 'a/b/c': '' } }, 'invalid-name metadata.labels["a/b/c"]'],
  [{ labels: { role: 'worker,master' } }, 'invalid-name metadata.labels.role'],
  [{ annotations: { 'a b': '' } }, 'invalid-name metadata.annotations["a b"]'],
  [{ annotations: { a: 'é'.repeat(131_072) } }, 'invalid-value metadata.annotations'],
  [{ label: {} }, 'unknown-key metadata.label'],
  [7, 'wrong-type metadata'],
])('reports the metadata of case %#', (metadata, expected) => {
  expect(check(KINDS.configs, { metadata }).map(({ code, path }) => `${code} ${path}`)).toEqual([expected]);
});

it("leaves a MachineConfig's spec to the renderer, apart from a null item", () => {
  const spec = { fips: 'yes', kernelArgs: [], config: { storage: null } };
  const config = objectOf(KINDS.configs, { spec: structuredClone(spec) });
  expect([checkObject(KINDS.configs, config), config.spec]).toEqual([[], spec]);
  expect(check(KINDS.configs, { spec: { kernelArguments: [null] } })).toMatchObject([{ code: 'wrong-type' }]);
});

it('checks the actions and the keys of a disruption policy', () => {
  const entry = (...actions) => ({ path: '/etc/a', actions });
  const codes = (...files) => check(KINDS.configurations, policy(...files)).map(({ code }) => code);
  expect(codes(entry({ type: 'Drain' }, { type: 'Restart', restart: { serviceName: 'a@b.service' } }))).toEqual([]);
  expect(codes(entry({ type: 'Restart' }))).toEqual(['invalid-value']);
  expect(codes(entry({ type: 'Reload', reload: { serviceName: 'crio' } }))).toEqual(['invalid-value']);
  expect(codes(entry({ type: 'None' }, { type: 'Drain' }))).toEqual(['invalid-value']);
  expect(codes(entry({ type: 'None' }), entry({ type: 'Reboot' }))).toEqual(['duplicate-entry']);
});

it("checks only the types of what it reads of Kubernetes' own kinds", () => {
  expect(check(KINDS.pods, { spec: { containers: [] }, status: { conditions: null } })).toEqual([]);
  expect(check(KINDS.nodes, { spec: { taints: 'a' } })).toMatchObject([{ code: 'wrong-type', path: 'spec.taints' }]);
});
