import { once } from 'node:events';
import { join } from 'node:path';
import { type Sandbox, startSandbox } from '../../e2e/simulator/sandbox.js';
import { stopSignal } from '../../shared/runtime/stop-signal.js';
import { printLines } from '../output/print.js';
import { count } from '../output/text.js';
import { clusterOfFlags, say } from './cluster-flags.js';
import type { SandboxFlags } from './define.js';
import { showLive } from './view.js';

const shellWord = (text: string): string => (/^[\w./@:+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

async function serve(sandbox: Sandbox): Promise<void> {
  const live = showLive(sandbox);
  const { problems } = await sandbox.settle().finally(live.stop);
  for (const problem of problems) say(`warning: ${problem}`);
  printLines([`ready: ${count(sandbox.nodes.length, 'node')}; export KUBECONFIG=${shellWord(sandbox.kubeconfig)}`]);
  say(`Try: ${shellWord(sandbox.kubectl)} get mcp,nodes`);
  say(
    `Each node's root is in ${join(sandbox.workdir, 'nodes')}, and the logs are in ${join(sandbox.workdir, 'logs')}. Ctrl-C stops it.`,
  );
  if (!sandbox.signal.aborted) await once(sandbox.signal, 'abort');
  sandbox.signal.throwIfAborted();
}

export async function sandbox(flags: SandboxFlags): Promise<void> {
  const cluster = await clusterOfFlags(flags);
  const signal = stopSignal();
  try {
    const started = await startSandbox({
      ...cluster,
      workdir: flags.workdir,
      signal,
      settle: false,
      realTime: true,
      onProgress: say,
    });
    await serve(started).finally(() => started.stop());
  } catch (error) {
    // A signal is how a sandbox is meant to end.
    if (!signal.aborted) throw error;
  }
}
