/** The GitHub Action: its own steps, run as a runner would on a real git repository, with a `gh` that keeps comments in a file. */
import { chmodSync, cpSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { scratchFiles } from '../../../cli/input/testing/scratch.js';
import { machineConfig } from '../../../shared/disk/testing/configs.js';
import { packagePath } from '../../../shared/runtime/package.js';
import { parseYaml } from '../../../shared/yaml/parse.js';
import { printYaml } from '../../../shared/yaml/print.js';
import { mcfgBin } from '../support/cli.js';

const read = (...path) => readFileSync(join(...path), 'utf8');
const [action] = parseYaml(read(packagePath('action/action.yml')));
const argument = (value) => machineConfig({ name: '60-a', role: 'worker', kernelArguments: [value] });
const hasActionlint = !(await execa('actionlint', ['-version'], { reject: false })).failed;

const GH = `#!/bin/bash
case "$2 $3" in
  --paginate*) cat "$RUNNER_TEMP/comments" ;;
  '--method POST') [ "$GH_TOKEN" = writes ] && jq -c '[. + {id: 7, user: {type: "Bot"}}]' >>"$RUNNER_TEMP/comments" ;;
  '--method PATCH') [ "$4" = repos/o/r/issues/comments/7 ] && jq -c '[. + {id: 7, user: {type: "Bot"}}]' >"$RUNNER_TEMP/comments" ;;
esac
`;

async function pullRequest(files) {
  const cwd = scratchFiles(files);
  const temp = scratchFiles({
    mcfg: `#!/bin/sh\nexec "${process.execPath}" "${mcfgBin}" "$@"\n`,
    gh: GH,
    comments: '',
  });
  for (const name of ['mcfg', 'gh']) chmodSync(join(temp, name), 0o755);
  const commit = 'git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm base';
  await execa('sh', ['-c', `${commit} && git update-ref refs/remotes/origin/main HEAD`], { cwd });

  async function run(given = {}, labels = []) {
    const context = { 'github.base_ref': 'main', 'github.token': 'writes' };
    const fill = (text) => text.replace(/\$\{\{ (\S+) \}\}/g, (_, name) => context[name]);
    const inputs = { paths: 'clusters/*', mcfg: join(temp, 'mcfg'), ...given };
    for (const [name, input] of Object.entries(action.inputs))
      context[`inputs.${name}`] = inputs[name] ?? fill(input.default);
    const files = {
      GITHUB_OUTPUT: '',
      GITHUB_STEP_SUMMARY: '',
      GITHUB_EVENT_PATH: JSON.stringify({ pull_request: { number: 1, labels: labels.map((name) => ({ name })) } }),
    };
    const env = {
      PATH: temp + delimiter + process.env.PATH,
      RUNNER_TEMP: temp,
      GITHUB_ACTION_PATH: packagePath('action'),
      GITHUB_REPOSITORY: 'o/r',
      GITHUB_JOB: 'plan',
    };
    for (const [name, text] of Object.entries(files)) {
      env[name] = join(temp, name);
      writeFileSync(env[name], text);
    }
    let result = { exitCode: 0 };
    for (const step of action.runs.steps) {
      const [, name, wanted] = /^(\S+) == '(.*)'$/.exec(step.if) ?? [];
      if (result.exitCode !== 0 || (name && context[name] !== wanted)) continue;
      const own = Object.fromEntries(Object.entries(step.env ?? {}).map(([key, value]) => [key, fill(value)]));
      result = await execa('bash', ['-eo', 'pipefail', '-c', step.run], {
        cwd,
        env: { ...env, ...own },
        reject: false,
      });
      for (const [, key, value] of read(env.GITHUB_OUTPUT).matchAll(/^(\w+)=(.*)$/gm))
        context[`steps.plan.outputs.${key}`] = value;
    }
    const comments = read(temp, 'comments')
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line)[0].body);
    return { exitCode: result.exitCode, comments, summary: read(env.GITHUB_STEP_SUMMARY) };
  }
  return { cwd, run, write: (path, object) => writeFileSync(join(cwd, path), printYaml(object)) };
}

it('fails on a reboot, keeps one comment, and passes by a label until nodes would get something else', async () => {
  const { run, write } = await pullRequest({
    'clusters/a/k.yaml': argument('a'),
    'clusters/b b/k.yaml': argument('a'),
  });
  write('clusters/a/k.yaml', argument('b'));
  const failed = await run();
  expect(failed).toMatchObject({
    exitCode: 1,
    comments: [expect.stringMatching(/`clusters\/a`.*Reboot.*`clusters\/b\?b`: no changes/s)],
  });
  const label = `mcfg-accept-${/--accept (\w+)/.exec(failed.comments[0])[1]}`;
  expect(await run({}, ['bug', label])).toMatchObject({
    exitCode: 0,
    comments: [expect.stringContaining('is accepted')],
  });
  write('clusters/a/k.yaml', argument('c'));
  expect((await run({ paths: 'clusters/a' }, [label])).exitCode).toBe(1);
});

it('reports on a cluster that is renamed or broken, also with a token that cannot write', async () => {
  const { cwd, run, write } = await pullRequest({ 'clusters/old/k.yaml': argument('a') });
  renameSync(join(cwd, 'clusters/old'), join(cwd, 'clusters/new'));
  mkdirSync(join(cwd, 'clusters/broken'));
  write('clusters/broken/kustomization.yaml', { resources: ['none.yaml'] });
  const { exitCode, comments, summary } = await run({ token: 'reads' });
  expect([exitCode, comments]).toEqual([2, []]);
  expect(summary).toMatch(/broken`\n\nNo plan.*new`.*\n\+a\n.*old`.*\n-a\n/s);
});

it.each([
  [{ base: 'origin/none' }, 'fetch-depth'],
  [{ paths: 'typo/*' }, 'match nothing'],
  [{ args: '--typo' }, 'See the log'],
])('fails with a comment for %o', async (inputs, says) => {
  const { run } = await pullRequest({ 'clusters/a/k.yaml': argument('a') });
  expect(await run(inputs)).toMatchObject({ exitCode: 2, comments: [expect.stringContaining(says)] });
});

it.skipIf(!hasActionlint)("actionlint passes the action, its steps and the docs' workflow", async () => {
  const [, workflow] = /```yaml\n(.*?)```/s.exec(read(packagePath('docs/pull-requests.md')));
  // actionlint reads the steps of workflows, and only the inputs and outputs of actions.
  const inputs = Object.fromEntries(Object.keys(action.inputs).map((name) => [name, { type: 'string' }]));
  const cwd = scratchFiles({
    '.github/workflows/docs.yml': workflow.replace(/\S+\/action@\S+/, './action'),
    '.github/workflows/steps.yml': {
      on: { workflow_call: { inputs } },
      jobs: { a: { 'runs-on': 'ubuntu-latest', steps: action.runs.steps } },
    },
  });
  cpSync(packagePath('action'), join(cwd, 'action'), { recursive: true });
  await execa('git', ['init', '-q'], { cwd });
  expect(await execa('actionlint', [], { cwd, reject: false })).toMatchObject({ exitCode: 0, stdout: '' });
});
