import type { ConnectionOptions } from '../options.js';

const RENDERING_KINDS = 'mc,mcp,controllerconfig,machineconfiguration';

/** Writes the commands that we tell people to run, so that each is safe to paste and reaches the same cluster. */
export interface Suggest {
  mcfg(...words: string[]): string;
  /** An mcfg command that only reads, and so works on the same dump too. */
  reading(...words: string[]): string;
  /** An offline command, fed with the same dump or with the cluster's objects. */
  offline(...words: string[]): string;
  kubectl(...words: string[]): string;
}

export function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function suggestFor({ kubeconfig, context, from }: ConnectionOptions & { from?: string }): Suggest {
  const cluster = [...(kubeconfig ? ['--kubeconfig', kubeconfig] : []), ...(context ? ['--context', context] : [])];
  const line = (...words: string[]): string => words.map(quoted).join(' ');
  return {
    mcfg: (...words) => line('mcfg', ...words, ...cluster),
    reading: (...words) => line('mcfg', ...words, ...(from ? ['--from', from] : cluster)),
    offline: (...words) =>
      from
        ? line('mcfg', ...words, '--from', from)
        : `${line('kubectl', ...cluster, 'get', RENDERING_KINDS, '-o', 'yaml')} | ${line('mcfg', ...words, '--from', '-')}`,
    // First, since whatever follows a `--` belongs to another command.
    kubectl: (...words) => line('kubectl', ...cluster, ...words),
  };
}
