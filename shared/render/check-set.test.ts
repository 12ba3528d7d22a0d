import { describe, expect, it } from 'vitest';
import { ConfigAnnotation } from '../api/names.js';
import { checkConfigSet } from './check-set.js';
import { configWith, file, machineConfig, poolOf } from './testing/configs.js';

const [WORKER, INFRA] = [poolOf('worker'), poolOf('infra')];

it('flags a config whose role matches no pool, but never a rendered one', () => {
  const configs = [configWith('50-typo', {}, { role: 'wroker' }), { metadata: { name: 'rendered-worker-1' } }];
  expect(checkConfigSet(configs, [WORKER])).toMatchObject([
    { severity: 'warning', code: 'unselected-config', config: '50-typo', message: expect.stringContaining('wroker') },
  ]);
});

it('flags a config that later ones override entirely', () => {
  const configs = [
    configWith('10-old', { files: [file('/etc/a', 'old'), file('/etc/b', 'old')] }, { version: '2.2.0' }),
    configWith('20-a', { files: [file('/etc/a', 'new')] }),
    configWith('30-b', { links: [{ path: '/etc/b', target: '/etc/a' }] }),
  ];
  expect(checkConfigSet(configs, [WORKER])).toMatchObject([
    { code: 'shadowed-config', config: '10-old', message: expect.stringMatching(/20-a, 30-b$/) },
  ]);
});

it('flags only the lost entry while something else of the config still counts', () => {
  const configs = [
    configWith('10-old', { files: [file('/etc/a', 'old', { mode: 0o600 })] }),
    configWith('20-new', { files: [file('/etc/a', 'new')] }),
  ];
  expect(checkConfigSet(configs, [WORKER])).toMatchObject([
    { code: 'overridden-entry', config: '10-old', path: 'spec.config.storage.files[0].contents.source' },
  ]);
});

it('flags an OS image that a later config replaces', () => {
  const configs = [machineConfig('10-a', { osImageURL: 'a' }), machineConfig('20-b', { osImageURL: 'b' })];
  expect(checkConfigSet(configs, [WORKER])).toMatchObject([{ code: 'shadowed-config', config: '10-a' }]);
});

it('lets a custom pool override a config that another pool still uses', () => {
  const configs = [
    configWith('90-worker', { files: [file('/etc/a', 'w')] }),
    configWith('10-infra', { files: [file('/etc/a', 'i')] }, { role: 'infra' }),
  ];
  expect(checkConfigSet(configs, [WORKER, INFRA])).toEqual([]);
});

it('counts on the built-in pools, which a repository seldom holds', () => {
  const configs = ['master', 'worker', 'gpu'].map((role) =>
    configWith(`50-${role}`, { files: [file('/etc/a', role)] }, { role }),
  );
  expect(checkConfigSet(configs, [poolOf('gpu')])).toEqual([]);
  expect(checkConfigSet(configs, [INFRA])).toMatchObject([{ code: 'unselected-config', config: '50-gpu' }]);
});

it('lets users override what the cluster generates', () => {
  const base = configWith('00-worker', { files: [file('/etc/a', 'base')] });
  base.metadata.annotations = { [ConfigAnnotation.generatedBy]: 'abc' };
  expect(checkConfigSet([base, configWith('50-mine', { files: [file('/etc/a', 'mine')] })], [WORKER])).toEqual([]);
});

it('reports a clash once for all pools, names both configs, and looks past an invalid one', () => {
  const configs = [
    configWith('10-file', { files: [file('/etc/acme')] }),
    configWith('20-under', { files: [file('/etc/acme/x.conf')] }),
    machineConfig('30-invalid', { config: {} }),
  ];
  expect(checkConfigSet(configs, [WORKER, INFRA])).toMatchObject([
    {
      severity: 'error',
      code: 'path-conflict',
      config: '20-under',
      message: expect.stringContaining('/etc/acme (from 10-file)'),
    },
  ]);
});

it('only warns of a file with no contents, which a config outside the set may supply', () => {
  const modeOnly = configWith('50-mode', { files: [{ path: '/etc/kubernetes/kubelet.conf', mode: 0o600 }] });
  expect(checkConfigSet([modeOnly], [WORKER])).toMatchObject([{ severity: 'warning', code: 'missing-source' }]);
});

describe('a pool with no unit for its kubelet or runtime', () => {
  const units = ['kubelet', 'crio'].map((name) => ({ name: `${name}.service`, contents: '[Service]\nExecStart=/a' }));
  const base = (role, annotations?) => {
    const config = configWith(`01-${role}-kubelet`, { units }, { role });
    return { ...config, metadata: { ...config.metadata, annotations } };
  };
  const generated = (role) => base(role, { [ConfigAnnotation.generatedBy]: 'abc' });
  const lost = (configs, pools) => checkConfigSet(configs, pools).filter(({ code }) => code === 'lost-node-unit');

  it('is flagged when a custom pool forgets the worker role', () => {
    expect(lost([base('worker')], [poolOf('infra', ['infra'])])).toMatchObject(
      units.map(({ name }) => ({
        severity: 'warning',
        config: 'infra',
        path: 'spec.machineConfigSelector',
        message: `pool infra has no ${name}, which other pools get from 01-worker-kubelet`,
        hint: expect.stringContaining('select the role worker'),
      })),
    );
    expect(lost([base('worker')], [INFRA])).toEqual([]);
  });

  it("is flagged when a typo in a built-in pool's selector leaves out what the cluster generates", () => {
    const pools = [poolOf('master', ['master']), poolOf('worker', ['wroker'])];
    expect(lost([generated('master'), generated('worker')], pools)).toMatchObject([{ config: 'worker' }, {}]);
  });

  it("is not flagged for a user's unit that is meant for one pool", () => {
    expect(lost([base('infra'), configWith('50-a', {})], [WORKER, INFRA])).toEqual([]);
    expect(lost([base('worker')], [poolOf('master', ['master'])])).toEqual([]);
  });
});
