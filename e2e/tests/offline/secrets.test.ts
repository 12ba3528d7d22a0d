import { expect, it } from 'vitest';
import { osRoot, put } from '../../../daemon/testing/roots.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { mcfg } from '../support/cli.js';
import { example, written } from '../support/offline.js';

const SECRETS = ['rd.iscsi.password=CANARY', 'netroot=iscsi:user:CANARY@192.0.2.1::::iqn.a'];
const CLUSTER = ['--from', example('cluster.yaml')];

it('no command shows the secret in a kernel argument or an image, whether it accepts them or not', async () => {
  const good = written([machineConfig('60-secret', { kernelArguments: SECRETS })]);
  const bad = written([
    machineConfig('60-secret', {
      kernelArguments: ['token="CANARY'],
      osImageURL: 'https://user:CANARY@registry.example/o s',
    }),
  ]);
  const plain = written([machineConfig('60-secret')]);
  const root = osRoot();
  put(root, 'proc/cmdline', 'root=x\n');
  for (const [shown, ...args] of [
    ['(hidden)', 'plan', '-f', good, ...CLUSTER],
    ['(hidden)', 'plan', '-f', good, ...CLUSTER, '-o', 'json'],
    ['(hidden)', 'diff', plain, good],
    ['(hidden)', 'explain', 'kernelArguments', '-f', good],
    ['(hidden)', 'verify', '-f', good, '--root', root, '-o', 'json'],
    ['open quote', 'validate', '-f', bad],
    ['open quote', 'apply', '-f', bad, '--root', root],
    ['kernelArguments', 'apply', '-f', good, '--root', root, '-o', 'json'],
  ]) {
    const { all } = await mcfg(args, { all: true });
    expect(all, args.join(' ')).not.toContain('CANARY');
    expect(all, args.join(' ')).toContain(shown);
  }
});
