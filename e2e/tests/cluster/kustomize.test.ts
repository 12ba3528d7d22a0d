import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { scratchFiles } from '../../../cli/input/testing/scratch.js';
import { machineConfig } from '../../../shared/disk/testing/configs.js';
import { findBinaries } from '../../simulator/control-plane/binaries.js';
import { mcfg } from '../support/cli.js';
import { describeCluster } from '../support/cluster.js';
import { mcfgJson } from '../support/offline.js';

const worker = (name, parts) => machineConfig({ name, role: 'worker', ...parts });

/** A repository, and a PATH whose only program is real kubectl under the given name. No server is needed. */
async function repository(files, program = 'kubectl') {
  const [cwd, PATH] = [scratchFiles(files), scratchFiles({})];
  symlinkSync((await findBinaries({})).kubectl, join(PATH, program));
  return { cwd, env: { PATH } };
}

const OVERLAY = {
  'base/kustomization.yaml': { resources: ['a.yaml', 'b.yaml'] },
  'base/a.yaml': worker('50-a', { kernelArguments: ['one'] }),
  'base/b.yaml': worker('50-b', { kernelArguments: ['two'] }),
  'prod/kustomization.yaml': { namespace: 'prod', resources: ['../base'], patches: [{ path: 'patch.yaml' }] },
  'prod/patch.yaml': worker('50-b', { kernelArguments: ['patched'] }),
  'extra.yaml': worker('50-c', { kernelArguments: ['three'] }),
};

describeCluster('-k, with real kubectl', () => {
  it('reads what is built beside -f, and traces an unpatched object to its source', async () => {
    const options = await repository(OVERLAY, 'oc');
    const [rendered, plain, patched] = await Promise.all([
      mcfgJson(['render', '-k', 'prod', '-f', 'extra.yaml', '--pool', 'worker'], options),
      mcfgJson(['explain', 'one', '-k', 'prod'], options),
      mcfgJson(['explain', 'patched', '-k', 'prod'], options),
    ]);
    expect(rendered.json.spec.kernelArguments).toEqual(['one', 'patched', 'three']);
    expect(plain.json.fields).toMatchObject([{ file: 'base/a.yaml', line: expect.any(Number) }]);
    expect(patched.json.fields).toMatchObject([{ file: expect.stringMatching(/^prod\//) }]);
  });

  it('exits 2 when the build fails, there is no kustomization, or no program can build it', async () => {
    const options = await repository({ ...OVERLAY, 'bad/kustomization.yaml': { resources: ['none.yaml'] } });
    const runs = await Promise.all([
      mcfg(['validate', '-k', 'bad'], options),
      mcfg(['validate', '-k', '.'], options),
      mcfg(['validate', '-k', 'prod'], { ...options, env: { PATH: options.cwd } }),
    ]);
    expect(runs).toMatchObject(
      [/kubectl kustomize failed.*none\.yaml/, /no kustomization/, /none is on the PATH/].map((message) => ({
        exitCode: 2,
        stderr: expect.stringMatching(message),
      })),
    );
  });
});
