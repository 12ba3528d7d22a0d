import { expect, it } from 'vitest';
import { decodeContents } from '../../shared/ignition/data-url.js';
import { firstBootConfig } from './first-boot-config.js';

const CA = '/etc/kubernetes/kubelet-ca.crt';
const rendered = (config = {}, spec = {}) => ({
  metadata: { name: 'rendered-worker-1', uid: 'u', resourceVersion: '7' },
  spec: { config: { ignition: { version: '3.5.0' }, ...config }, ...spec },
});
const fileAt = (config, path) => config.storage.files.find((file) => file.path === path);
const textAt = (config, path) => decodeContents(fileAt(config, path).contents).toString();
const osSettings = (config) => JSON.parse(textAt(config, '/etc/ignition-machine-config-encapsulated.json')).spec;

it("moves Ignition's kernel arguments to the OS settings below spec 3.3, the same on every request", () => {
  const config = rendered({ kernelArguments: { shouldExist: ['a', 'b'] } }, { kernelArguments: ['a'] });
  for (let request = 0; request < 2; request++) {
    const served = firstBootConfig({ rendered: config, version: '3.2.0' });
    expect(served).not.toHaveProperty('kernelArguments');
    expect(osSettings(served)).toEqual({ config: { ignition: { version: '3.2.0' } }, kernelArguments: ['a', 'b'] });
  }
  const newer = firstBootConfig({ rendered: config, version: '3.3.0' });
  expect(newer).toMatchObject({ kernelArguments: { shouldExist: ['a', 'b'] } });
  expect(osSettings(newer).kernelArguments).toEqual(['a']);
});

it('refuses a version that would drop something', () => {
  const config = rendered({ kernelArguments: { shouldNotExist: ['quiet'] } });
  expect(() => firstBootConfig({ rendered: config, version: '3.2.0' })).toThrow(/kernelArguments/);
});

it("takes the kubelet's CA from the ControllerConfig, keeping the mode that the config gives it", () => {
  const config = rendered({ storage: { files: [{ path: CA, mode: 0o600, contents: { source: 'data:,old' } }] } });
  const controllerConfig = { metadata: { name: '' }, spec: { kubeAPIServerServingCAData: btoa('new') } };
  const served = firstBootConfig({ rendered: config, version: '3.5.0', controllerConfig });
  expect([textAt(served, CA), fileAt(served, CA).mode]).toEqual(['new', 0o600]);
});

it('lets only root read the files that hold credentials', () => {
  const served = firstBootConfig({ rendered: rendered(), version: '3.5.0', kubeconfig: '{}' });
  const paths = ['/etc/kubernetes/kubeconfig', '/etc/mcs-machine-config-content.json'];
  expect(paths.map((path) => fileAt(served, path).mode)).toEqual([0o600, 0o600]);
});

it('serves a rendered config that is still in spec 2 to a spec 3 client', () => {
  const files = ['x', 'y'].map((text) => ({
    filesystem: 'root',
    path: '/etc/a',
    contents: { source: `data:,${text}` },
  }));
  const config = rendered({ ignition: { version: '2.2.0' }, storage: { files } });
  expect(textAt(firstBootConfig({ rendered: config, version: '3.1.0' }), '/etc/a')).toBe('y');
});
