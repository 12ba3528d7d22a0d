import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { checkObject } from '../../../shared/api/check-object.js';
import { KINDS } from '../../../shared/api/kinds.js';
import { hasStatus, pathOf } from '../../../shared/runtime/client.js';
import { mcfg } from '../support/cli.js';
import { describeCluster, useControlPlane } from '../support/cluster.js';

const SEEDED = { seed: 1873, numRuns: 800 };

const selector = { matchLabels: { a: 'b' }, matchExpressions: [{ key: 'a', operator: 'In', values: ['b'] }] };
const restart = { type: 'Restart', restart: { serviceName: 'a.service' } };
const SPECS = {
  configs: { kernelArguments: ['a'], extensions: ['usbguard'], fips: false, kernelType: 'default', osImageURL: 'a' },
  pools: {
    machineConfigSelector: selector,
    nodeSelector: selector,
    paused: false,
    maxUnavailable: 1,
    rollout: {
      ...{ settle: '1s', steps: [1, '50%'], soak: '1m', healthTimeout: '10m', onFailure: 'Revert', drift: 'Repair' },
      revisionHistoryLimit: 3,
      maintenanceWindows: [{ days: ['Mon'], start: '22:00', end: '04:00', timeZone: 'Europe/Berlin' }],
    },
  },
  controllerConfigs: { baseOSContainerImage: 'a', other: { a: 1 } },
  configurations: {
    irreconcilableValidationOverrides: { storage: ['Disks'] },
    nodeDisruptionPolicy: {
      files: ['a', 'b'].map((path) => ({ path, actions: [{ type: 'Drain' }, restart] })),
      units: [{ name: 'a.service', actions: [{ type: 'None' }] }],
      sshkey: { actions: [{ type: 'Reload', reload: { serviceName: 'a.service' } }] },
    },
  },
  kubeletConfigs: {
    machineConfigPoolSelector: selector,
    kubeletConfig: { maxPods: 1 },
    logLevel: 2,
    autoSizingReserved: false,
  },
  containerRuntimeConfigs: { machineConfigPoolSelector: selector, containerRuntimeConfig: { pidsLimit: 99 } },
  machineConfigNodes: { node: { name: 'a' }, pool: { name: 'b' }, configVersion: { desired: 'c' } },
};
const METADATA = {
  name: 'a',
  namespace: 'b',
  labels: { 'a.b/c': 'd' },
  annotations: { 'A.b/c': 'd' },
  finalizers: ['a.b/c'],
  ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name: 'a', uid: 'b', controller: true }],
};

const TEXTS = [
  ...[
    '',
    'a',
    'b',
    'A',
    'a_b',
    'a b',
    '-a',
    'a.',
    'a..b',
    'a/b',
    'a/b/c',
    '/a',
    'é',
    'a\n',
    'a'.repeat(64),
    'a'.repeat(254),
  ],
  ...['0', '2', '0%', '10%', '150%', '0s', '999ms', '1.5h', '1d', '-1s', '1h30m', '9999999999h', '1m\n'],
  ...['04:00', '24:00', '9:00', 'UTC', 'Local', 'Mars/Olympus', 'europe/berlin', '+01:00', 'Etc/GMT+1', 'Sun'],
  ...['Halt', 'None', 'Reboot', 'Reload', 'Special', 'Exists', 'NotIn', 'a@b.socket', 'a b.service'],
];
const value = fc.oneof(
  { weight: 3, arbitrary: fc.constantFrom(...TEXTS) },
  fc.constantFrom(undefined, null, true, 0, -1, 7, 1.5, 2 ** 31, [], {}, ['a'], [null], [{}], { a: 'b' }),
);

function pathsIn(node, path = []) {
  const children = typeof node === 'object' ? Object.entries(node) : [];
  return children.flatMap(([key, child]) => [[...path, key], ...pathsIn(child, [...path, key])]);
}

/** A sound object, in which up to two values are replaced, removed, repeated or given another key. */
function editsOf([key, spec]) {
  const { apiVersion, kind } = KINDS[key];
  const sound = JSON.stringify({ metadata: key === 'budgets' ? { name: 'a', namespace: 'default' } : METADATA, spec });
  // The other kinds cover metadata. A budget's must name the namespace that it is sent to.
  const isKept = (steps) => key === 'budgets' && (steps[0] !== 'spec' || steps.length === 1);
  const path = fc.constantFrom(...pathsIn(JSON.parse(sound)).filter((steps) => !isKept(steps)));
  const edit = fc.tuple(path, value, fc.constantFrom('value', 'value', 'value', 'key'));
  return fc.array(edit, { minLength: 1, maxLength: 2 }).map((edits) => {
    const object = JSON.parse(sound);
    for (const [steps, replacement, part] of edits) {
      const parent = steps.slice(0, -1).reduce((node, step) => node?.[step], object);
      if (typeof parent !== 'object' || parent === null) continue;
      if (part === 'value') parent[steps.at(-1)] = structuredClone(replacement);
      else if (Array.isArray(parent)) parent.push(parent[0]);
      else parent[String(replacement)] = parent[steps.at(-1)];
    }
    return { key, edits, object: JSON.parse(JSON.stringify({ apiVersion, kind, ...object })) };
  });
}

/** The rest of what `validate` says is about nodes and pools, of which an API server knows nothing. */
const REFUSALS = /^(?:wrong-type|missing-(?:field|name)|invalid-(?:name|value|policy)|duplicate-entry)$/;

describeCluster('validate and the API server', () => {
  const plane = useControlPlane();
  const accepts = ({ key, object }, fieldValidation) =>
    plane.admin
      .request('POST', pathOf(KINDS[key], ...(key === 'budgets' ? [undefined, { namespace: 'default' }] : [])), {
        body: object,
        query: { dryRun: 'All', fieldValidation },
      })
      .then(
        () => true,
        (error) => (hasStatus(error, 400) || hasStatus(error, 422) ? false : Promise.reject(error)),
      );

  it('agree on which objects are acceptable, and with --strict, on unknown keys', async () => {
    const cases = fc.sample(fc.oneof(...Object.entries(SPECS).map(editsOf), editsOf(['pools', SPECS.pools])), SEEDED);
    const directory = mkdtempSync(join(tmpdir(), 'mcfg-test-'));
    onTestFinished(() => rmSync(directory, { recursive: true }));
    const fileOf = (index) => join(directory, `${index}.json`);
    for (const [index, { object }] of cases.entries()) writeFileSync(fileOf(index), JSON.stringify(object));
    // Each is named, since a faulty budget that is only found in a folder is taken for a patch.
    const files = cases.flatMap((_, index) => ['-f', fileOf(index)]);
    const { diagnostics } = JSON.parse((await mcfg(['validate', ...files, '-o', 'json'])).stdout);

    const disagreements = [];
    const verdicts = { true: 0, false: 0 };
    for (const [index, each] of cases.entries()) {
      const codes = diagnostics.filter(({ file }) => file === fileOf(index)).map(({ code }) => code);
      const plain = !codes.some((code) => REFUSALS.test(code));
      const ours = { plain, strict: plain && !codes.includes('unknown-key') };
      const strict = await accepts(each, 'Strict');
      const server = { plain: strict || (await accepts(each, 'Ignore')), strict };
      verdicts[String(strict)]++;
      // The server stores any spec of a generator's kind, so that the controller can name its fault in the status.
      const isLeftToController =
        KINDS[each.key].generator && server.strict && each.edits.some(([[top]]) => top === 'spec');
      if (isLeftToController) continue;
      if (ours.plain !== server.plain || ours.strict !== server.strict) {
        disagreements.push(JSON.stringify({ kind: each.object.kind, edits: each.edits, codes, server }));
      }
    }
    expect(disagreements).toEqual([]);
    expect(Math.min(verdicts.true, verdicts.false)).toBeGreaterThan(cases.length / 10);
  });

  it('agree on the names of time zones', async () => {
    const older =
      'US/Eastern Asia/Kolkata Asia/Calcutta Europe/Kyiv Australia/NSW Brazil/DeNoronha America/Knox_IN Etc/UTC Etc/GMT-14 Etc/GMT0 America/Argentina/Buenos_Aires';
    const short = 'UTC GMT GMT+0 GMT+1 CET EST EST5EDT PST8PDT GB GB-Eire NZ ROK W-SU Japan Zulu Local Z';
    const abbreviations =
      'ACT AET ART BST CAT CEST CST CTT EAT ECT EDT IST JST MIT NST PDT PST SST VST SystemV/EST5 US/Pacific-New';
    const zones = [
      ...Intl.supportedValuesOf('timeZone').filter((_, index) => index % 8 === 0),
      ...`${older} ${short} ${abbreviations}`.split(' '),
    ];
    const disputed = [];
    for (const timeZone of zones.flatMap((zone) => [zone, zone.toLowerCase(), zone.toUpperCase()])) {
      const { apiVersion, kind } = KINDS.pools;
      const spec = { rollout: { maintenanceWindows: [{ start: '01:00', end: '02:00', timeZone }] } };
      const object = { apiVersion, kind, metadata: { name: 'a' }, spec };
      const server = await accepts({ key: 'pools', object }, 'Strict');
      if (server !== (checkObject(KINDS.pools, object).length === 0)) disputed.push({ timeZone, server });
    }
    expect(disputed).toEqual([]);
  });
});
