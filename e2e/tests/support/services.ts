import { dirname, join } from 'node:path';
import { afterEach } from 'vitest';
import { writeKubeconfig } from '../../simulator/control-plane/credentials.js';
import { mcfg } from './cli.js';
import { eventually } from './cluster.js';

/** Gives a way to start `mcfg controller` or `mcfg daemon` as its ServiceAccount. Each is killed after its test. */
export function useServices() {
  const running = [];
  afterEach(async () => {
    for (const child of running) child.kill('SIGKILL');
    await Promise.all(running.splice(0));
  });

  return async (plane, command, { args = [], node = undefined } = {}) => {
    const kubeconfig = join(dirname(plane.kubeconfig), `${command}-${running.length}.kubeconfig`);
    const token = await plane.tokenFor(`machine-config-${command}`, node);
    writeKubeconfig(kubeconfig, { server: plane.server, ca: plane.ca, token });
    const child = mcfg([
      command,
      '--kubeconfig',
      kubeconfig,
      '--metrics-address=127.0.0.1',
      '--metrics-port=0',
      ...(command === 'controller' ? ['--default-soak=100ms'] : []),
      ...args,
    ]);
    running.push(child);
    let log = '';
    child.stderr.on('data', (text) => {
      log += text;
    });
    const port = await eventually(() => JSON.parse(log.split('\n')[0]).metricsPort);
    const get = (path) => fetch(`http://127.0.0.1:${port}${path}`);
    return {
      get,
      log: () => log,
      metrics: async () => (await get('/metrics')).text(),
      signal: (name) => child.kill(name),
      async stop() {
        child.kill('SIGTERM');
        return (await child).exitCode;
      },
    };
  };
}
