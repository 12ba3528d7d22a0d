import { execa } from 'execa';
import { expect, it } from 'vitest';
import { packagePath } from './package.js';

function runScript(body) {
  const script = `
    import { execa } from 'execa';
    import { stopSignal } from './shared/runtime/stop-signal.ts';
    const signal = stopSignal();
    ${body}`;
  const args = ['--import=tsx', '--input-type=module', '--eval', script];
  return execa(process.execPath, args, { cwd: packagePath(), reject: false });
}

it('lets a command that is under way finish after SIGTERM', async () => {
  const result = await runScript(`
    const command = execa('cat');
    signal.onabort = () => command.stdin.end('finished');
    process.kill(process.pid, 'SIGTERM');
    console.log((await command).stdout);`);
  expect(result).toMatchObject({ exitCode: 0, stdout: 'finished' });
});

it('ends a process that is signalled again', async () => {
  const result = await runScript(`setInterval(() => process.kill(process.pid, 'SIGINT'), 100);`);
  expect(result.exitCode).toBe(130);
});
