import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { expect, it } from 'vitest';
import { scratchFiles } from '../../../cli/input/testing/scratch.js';
import { kubeletConfig } from '../../../shared/generators/testing/objects.js';
import { configWith, file } from '../../../shared/render/testing/configs.js';
import { parseYaml } from '../../../shared/yaml/parse.js';
import { printYaml } from '../../../shared/yaml/print.js';
import { corpus, mcfg } from '../support/cli.js';
import { example } from '../support/offline.js';

it('prints SARIF that puts each finding on its line, with paths from the working directory', async () => {
  const text = printYaml(configWith('50-a', { files: [file('/etc/sysctl.d/[a](b)', 'x', { mode: 500 })] }));
  const cwd = scratchFiles({ 'my configs/a.yaml': text });
  const { stdout, exitCode } = await mcfg(['validate', '-f', join(cwd, 'my configs'), '-o', 'sarif'], { cwd });
  const { version, runs } = JSON.parse(stdout);
  const at = (word) => [
    {
      physicalLocation: {
        artifactLocation: { uri: 'my%20configs/a.yaml' },
        region: { startLine: text.split('\n').findIndex((line) => line.includes(word)) + 1 },
      },
    },
  ];
  expect([exitCode, version]).toEqual([1, '2.1.0']);
  expect(runs[0].results.toSorted((a, b) => (a.ruleId < b.ruleId ? -1 : 1))).toMatchObject([
    { ruleId: 'decimal-mode', level: 'error', locations: at('mode:') },
    {
      ruleId: 'never-read',
      level: 'warning',
      locations: at('path:'),
      message: { text: expect.stringContaining('\\[a\\](b)') },
    },
  ]);
  expect(runs[0].tool.driver.rules).toHaveLength(2);
});

it('prints a JSON Schema that takes real objects, and marks mistakes', async () => {
  const accepts = new Ajv({ strict: false }).compile(JSON.parse((await mcfg(['schema'])).stdout));
  const paths = [
    ...['cluster.yaml', 'spec2.yaml', 'disruption-policy.yaml', 'generated/kubelet-config.yaml'].map(example),
    ...(corpus ? readdirSync(join(corpus, 'public')).map((name) => join(corpus, 'public', name)) : []),
  ];
  const objects = paths.flatMap((path) => parseYaml(readFileSync(path, 'utf8'))).flatMap((each) => each.items ?? each);
  expect(objects.flatMap((object) => (accepts(object) ? [] : [object.metadata?.name, accepts.errors[0]]))).toEqual([]);
  const mistakes = [
    configWith('a', { files: [file('/a', 'x', { mode: '0644' })] }),
    configWith('a', { files: [file('/a', 'x', { filesystem: 'root' })] }),
    configWith('a', { units: [{ name: 'a.service', enabeld: true }] }, { version: '2.2.0' }),
    configWith('a', {}, { version: '3.9.0' }),
    kubeletConfig('a', { maxPod: 1 }),
    { ...kubeletConfig('a'), kind: 'MachineConfigPool', spec: { rollout: { onFailure: 'Stop' } } },
  ];
  expect(mistakes.filter((object) => accepts(object))).toEqual([]);
});
