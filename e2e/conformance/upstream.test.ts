/** The model of upstream must give upstream's own answer to every case, whatever mcfg does with it. */
import { describe, expect, it } from 'vitest';
import { ConfigAnnotation } from '../../shared/api/names.js';
import { isError } from '../../shared/diagnostic.js';
import { checkMachineConfig } from '../../shared/render/check.js';
import { renderPool } from '../../shared/render/render.js';
import { configWith, file, machineConfig, poolOf } from '../../shared/render/testing/configs.js';
import { renderedByUpstream } from '../../shared/upstream/operator.js';
import { upstreamIrreconcilable, upstreamRefusals, upstreamRenderRefusals } from '../../shared/upstream/refusals.js';
import { planUpstreamUpdate } from '../../shared/upstream/update.js';
import { casesOf, configsOf } from './testing/cases.js';

const stamped = (stamp) => ({ metadata: { name: 'a', annotations: { [ConfigAnnotation.generatedBy]: stamp } } });

/** `refusals` are the model's. They add to mcfg's own errors, so they must cover just what those leave. */
function expectVerdict(error, ours, refusals) {
  if (error) expect([...ours, ...refusals].some(isError)).toBe(true);
  else expect(refusals.filter(isError)).toEqual([]);
}

it('refuses the sources that upstream refused, and no others', () => {
  const translations = casesOf('translate').filter(({ input }) => input.config);
  for (const { name, input, error } of [...translations, ...casesOf('validate')]) {
    const config = machineConfig(name, input.spec ?? { config: input.config });
    expectVerdict(error, checkMachineConfig(config), upstreamRefusals(config));
  }
});

it('refuses the renders that upstream refused, and no others', () => {
  for (const { input, error } of casesOf('merge')) {
    const { pool, configs, controllerVersion } = input;
    const roles = configs.flatMap(({ metadata }) => Object.values(metadata.labels));
    const request = { pool: poolOf(pool, roles), configs, defaults: { osImage: 'a', extensionsImage: '' } };
    const ours = error ? renderPool(request).diagnostics : [];
    expectVerdict(error, ours, upstreamRenderRefusals(pool, configs, stamped(controllerVersion)));
  }
});

it.each(casesOf('reconcilable'))('judges $name as upstream did', ({ input, error = false }) => {
  expect(upstreamIrreconcilable(...configsOf(input), input.overrides).some(isError)).toBe(error);
});

it.each(casesOf('disruption'))('plans $name as upstream did', ({ input, expect: same, upstream = same }) => {
  const { actions, drain } = planUpstreamUpdate(...configsOf(input), { policy: input.policy });
  const once = [...new Map(upstream.actions.map((action) => [JSON.stringify(action), action])).values()];
  expect({ actions, drain }).toEqual({ actions: once, drain: upstream.drain });
});

describe('where no case is recorded, it follows the source:', () => {
  const withFile = (fields, path = '/etc/a') => configWith('a', { files: [file(path, '', fields)] });
  const withSpec = (spec) => machineConfig('a', { ...configWith('a', {}).spec, ...spec });
  const typesOf = (...configs) => planUpstreamUpdate(...configs).actions.map(({ type }) => type);

  it.each([
    [withFile({}), withFile({ user: { name: 'root' } })],
    [withFile({}), withFile({ mode: 0o644 })],
    [withSpec({ kernelArguments: ['a b'] }), withSpec({ kernelArguments: ['a', 'b'] })],
    [withSpec({ extensions: ['usbguard'] }), withSpec({ extensions: ['usbguard', 'usbguard'] })],
    [configWith('a', {}), configWith('a', { units: [{ name: 'a.service' }] })],
  ])('a rewritten entry reboots, and the causes say why: %#', (from, to) => {
    expect(typesOf(from, to)).toEqual(['Reboot']);
    expect(planUpstreamUpdate(from, to).causes.at(-1)).toMatch(/only written in another way/);
  });

  it('a rewritten registries.conf reloads crio with no drain', () => {
    const [from, to] = [{}, { mode: 0o644 }].map((fields) => withFile(fields, '/etc/containers/registries.conf'));
    expect(planUpstreamUpdate(from, to)).toMatchObject({ actions: [{ type: 'Special' }], drain: false });
  });

  it('links are a warning in a source, and removing them all does nothing', () => {
    const linked = configWith('a', { links: [{ path: '/etc/a', target: 'b' }] });
    expect(upstreamRefusals(linked)).toMatchObject([{ severity: 'warning', path: 'spec.config.storage.links' }]);
    expect(typesOf(linked, configWith('a', {}))).toEqual(['None']);
  });

  it('a unit that is repeated in spec 2 is a warning where the last entry loses something', () => {
    const codes = (...units) =>
      upstreamRefusals(configWith('a', { units }, { version: '2.2.0' })).map(({ code }) => code);
    const [full, bare] = [{ name: 'a.service', contents: '[Unit]' }, { name: 'a.service' }];
    expect([codes(full, bare), codes(bare, full)]).toEqual([['upstream-differs'], []]);
  });

  it("another user's keys are a warning in a source, and refused as a change", () => {
    const admin = configWith('a', { users: [{ name: 'admin', sshAuthorizedKeys: ['k'] }] });
    expect(upstreamRefusals(admin)).toMatchObject([{ severity: 'warning', path: 'spec.config.passwd.users[0]' }]);
    expect(upstreamIrreconcilable(configWith('a', {}), admin)).toMatchObject([{ severity: 'error' }]);
  });

  it('a pool needs a source, and each source a label', () => {
    expect(upstreamRenderRefusals('a', [])).toMatchObject([{ config: 'a', path: 'spec.machineConfigSelector' }]);
    expect(upstreamRenderRefusals('a', [{ metadata: { name: 'b' } }])).toMatchObject([{ path: 'metadata.labels' }]);
  });

  it('the stamp tells who rendered a config', () => {
    expect(['7ff337a', 'mcfg-0.1.0', undefined].map(stamped).map(renderedByUpstream)).toEqual([true, false, false]);
  });
});
