/** The bundled controller and daemon as processes of their own, so that their CPU time and memory are theirs alone. */
import { join } from 'node:path';
import { execa } from 'execa';
import { UserError } from '../../shared/errors.js';
import { packagePath } from '../../shared/runtime/package.js';
import { writeKubeconfig } from '../simulator/control-plane/credentials.js';
import type { Sandbox } from '../simulator/sandbox.js';
import { PLAIN_ENVIRONMENT } from './measure.js';

export const BIN = packagePath('dist/mcfg.js');

export interface Running {
  pid: number;
  /** The first line of its log. */
  greeting: Promise<string>;
}

export async function withProcess<T>(args: string[], use: (running: Running) => Promise<T>): Promise<T> {
  const child = execa(process.execPath, args, {
    env: PLAIN_ENVIRONMENT,
    extendEnv: false,
    buffer: false,
    reject: false,
  });
  const greeting = new Promise<string>((resolve) =>
    child.stderr.on('data', (text) => resolve(String(text).split('\n')[0] ?? '')),
  );
  const endedEarly = child.then(({ exitCode }) =>
    Promise.reject(new UserError(`${args.join(' ')} ended with ${exitCode}`)),
  );
  try {
    return await Promise.race([use({ pid: child.pid as number, greeting }), endedEarly]);
  } finally {
    child.kill('SIGKILL');
    await child;
  }
}

export interface Controller {
  pid: number;
  /** The sum of a metric's series. */
  read(metric: string): Promise<number>;
}

/** Puts one in place of the sandbox's own, with its service account and its election. */
export async function withController<T>(sandbox: Sandbox, use: (controller: Controller) => Promise<T>): Promise<T> {
  const { controlPlane, workdir } = sandbox;
  await sandbox.stopController();
  const kubeconfig = join(workdir, 'controller.kubeconfig');
  const token = await controlPlane.tokenFor('machine-config-controller');
  writeKubeconfig(kubeconfig, { server: controlPlane.server, ca: controlPlane.ca, token });
  const args = [
    BIN,
    'controller',
    '--kubeconfig',
    kubeconfig,
    '--metrics-address=127.0.0.1',
    '--metrics-port=0',
    '--default-soak=1s',
  ];
  return withProcess(args, async ({ pid, greeting }) => {
    const { metricsPort } = JSON.parse(await greeting);
    const read = async (metric: string): Promise<number> => {
      const text = await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
      const series = text.matchAll(new RegExp(`^${metric}(?:\\{.*\\})? (.+)$`, 'gm'));
      return [...series].reduce((sum, [, value]) => sum + Number(value), 0);
    };
    return use({ pid, read });
  });
}
