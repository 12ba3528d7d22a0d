import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { ALLOW_ANNOTATION } from '../../../shared/api/allow.js';
import { labelOf } from '../../../shared/generators/objects.js';
import { parseGeneratedName } from '../../../shared/generators/record.js';
import { baseConfigs, Cluster } from '../../../shared/generators/testing/cluster.js';

/** The warning that each `warn` case must give. */
const WARNINGS = {
  'system-reserved-memory-only': 'sizing-turned-off',
  'tls-custom-iana-names': 'unknown-cipher',
  'tls-no-type': 'tls-profile-ignored',
  'false-lost-optional': 'ignored-value',
  'false-lost-plain': 'ignored-value',
  'zero-lost': 'ignored-value',
  'empty-list-lost': 'ignored-value',
  'unknown-field': 'unknown-key',
  'key-case': 'key-case',
  'soft-eviction-without-grace': 'stops-kubelet',
  'static-pod-path-empty-worker': 'ignored-value',
  'two-on-one-pool': 'hidden-setting',
  'edit-keeps-name': 'hidden-setting',
  'custom-pool-and-worker': 'hidden-setting',
  'custom-pool-hides-worker': 'hidden-setting',
  'orders-conflict-source-first': 'mirror-order',
  'nested-tag-hides-digest': 'mirrors-hidden',
  'never-contact-no-mirrors': 'source-not-blocked',
  'never-contact-nested': 'source-not-blocked',
  'inherits-from-outer-source': 'mirrors-hidden',
  'insecure-under-never-contact': 'source-not-blocked',
  'blocked-source-with-mirror': 'mirror-rejected',
  'blocked-payload': 'release-not-blocked',
  'blocked-payload-mirrored': 'rejects-every-registry',
  'blocked-payload-mirror-blocked': 'release-not-blocked',
  'blocked-payload-tag-mirror': 'release-not-blocked',
  'allowed-without-payload': 'release-not-allowed',
};

/** mcfg's own answer to each `free` case. */
const FREE = {
  'shared-suffix-collides': (cluster) =>
    expect(cluster.result('both').configs).toEqual(['99-master-generated-kubelet-1', '99-worker-generated-kubelet-1']),
  'selector-edit-leaves-config': (cluster) => expect(cluster.generated()).toEqual(['99-worker-generated-kubelet']),
  'latency-change-not-carried': (cluster) =>
    expect(cluster.text('99-worker-generated-kubelet', '/etc/kubernetes/kubelet.conf')).toContain(
      'nodeStatusUpdateFrequency: 20s',
    ),
  'blocked-list-dropped': (cluster) => {
    expect(cluster.result('a').reason.code).toBe('wildcard-mirrors');
    expect(cluster.generated()).toEqual([]);
  },
};

const withoutEmpty = (spec) => Object.fromEntries(Object.entries(spec).filter(([, value]) => value));

describe.each(['kubelet', 'runtime', 'registries'])('%s', (file) => {
  const lines = readFileSync(new URL(`${file}.jsonl`, import.meta.url), 'utf8')
    .trim()
    .split('\n');

  it.each(lines.map((line) => JSON.parse(line)))('$name', ({ name, rule, input, expect: expected, error }) => {
    if (name === 'soft-eviction-without-grace') {
      const refused = new Cluster(input.pools, baseConfigs(input.base)).apply(...input.objects);
      expect([refused.generation.results[0].reason.code, refused.generated()]).toEqual(['stops-kubelet', []]);
      input.objects[0].metadata.annotations = { [ALLOW_ANNOTATION]: 'stops-kubelet' };
    }
    const cluster = new Cluster(input.pools, baseConfigs(input.base));
    // Upstream made the registries config once, at the end.
    if (file === 'registries') cluster.apply(...input.objects);
    else for (const object of input.objects) cluster.apply(object);
    if (rule === 'free') return FREE[name](cluster);

    const { results, diagnostics } = cluster.generation;
    const refused = results.filter(({ state }) => state === 'Refused').map(({ object }) => object.metadata.name);
    if (error) {
      expect(refused).not.toEqual([]);
      return expect(cluster.generated()).toEqual([]);
    }
    expect(refused, JSON.stringify(diagnostics)).toEqual(expected.refused ?? []);
    const actual = cluster.configs
      .filter(({ metadata }) => parseGeneratedName(metadata.name))
      .map(({ metadata, spec }) => {
        const [owner] = metadata.ownerReferences ?? [];
        return {
          name: metadata.name,
          labels: metadata.labels,
          owner: owner && { kind: owner.kind, name: owner.name },
          spec,
        };
      });
    expect(actual.sort((a, b) => (a.name < b.name ? -1 : 1))).toEqual(
      expected.configs.map((config) => ({ ...config, spec: withoutEmpty(config.spec) })),
    );
    const suffixes = results
      .filter(({ suffix }) => suffix !== undefined)
      .map(({ object, suffix }) => [object.metadata.name, suffix]);
    expect(Object.fromEntries(suffixes)).toEqual(expected.suffixes ?? {});
    if (rule === 'warn') expect(diagnostics.map(({ code }) => code)).toContain(WARNINGS[name]);
    for (const { object, diagnostics } of results)
      for (const { config } of diagnostics) expect(config).toBe(labelOf(object));

    const settled = cluster.configs;
    expect(cluster.apply().configs.filter((config) => !settled.includes(config))).toEqual([]);
  });
});
