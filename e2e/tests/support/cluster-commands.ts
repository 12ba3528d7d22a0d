import { execa } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { mcfg, mcfgBin } from './cli.js';
import { eventually } from './cluster.js';

/** The CLI, pointed at the cluster through the environment, as people usually have it. */
export function commandsOn(cluster: { kubeconfig: string; kubectl: string }) {
  const run = (...args: string[]) => mcfg(args, { env: { KUBECONFIG: cluster.kubeconfig } });
  return {
    run,
    json: async (...args: string[]) => JSON.parse((await run(...args, '-o', 'json')).stdout),
    /** Runs a suggested command line, as someone who pastes it into a shell would. */
    paste(line: string) {
      const tools = 'mcfg() { "$NODE" "$MCFG" "$@"; }; kubectl() { "$KUBECTL" --cache-dir="$KUBECONFIG.cache" "$@"; }';
      const env = { KUBECONFIG: cluster.kubeconfig, KUBECTL: cluster.kubectl, MCFG: mcfgBin, NODE: process.execPath };
      return execa('bash', ['-o', 'pipefail', '-c', `${tools}; ${line}`], { env, reject: false, all: true });
    },
    /** A command that keeps running. It ends with the test at the latest. */
    start(...args: string[]) {
      const child = run(...args);
      let output = '';
      for (const stream of [child.stdout, child.stderr]) {
        stream.on('data', (chunk) => {
          output += chunk;
        });
      }
      onTestFinished(() => void child.kill('SIGKILL'));
      return { child, says: (text: string | RegExp) => eventually(() => expect(output).toMatch(text)) };
    },
  };
}

/** Returns a path that these nodes refuse before any drain, since its parent is now a file. */
export function makeUnwritable(nodes) {
  for (const node of nodes) node.edit('/etc/acme', { contents: 'a file' });
  return '/etc/acme/x.conf';
}
