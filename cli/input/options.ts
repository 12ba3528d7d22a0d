import type { Command } from 'commander';
import { collect } from '../options.js';

export interface InputOptions {
  filename?: string[];
  recursive?: boolean;
  kustomize?: string[];
  exclude?: string[];
  filesDir?: string;
}

export function hasInput({ filename, kustomize }: InputOptions): boolean {
  return Boolean(filename?.length || kustomize?.length);
}

export function withInput(command: Command, { required = true } = {}): Command {
  return command
    .option(
      '-f, --filename <path>',
      'a YAML, JSON or Butane file, a directory, or - for standard input; repeats',
      collect,
    )
    .option('-k, --kustomize <dir>', 'what a kustomization builds, by your kubectl, oc or kustomize; repeats', collect)
    .option('-R, --recursive', 'read the directories inside a directory too')
    .option('--exclude <glob>', 'paths to pass over in a directory; repeats', collect)
    .option('--files-dir <dir>', "where Butane's local paths start (default: the file's own directory)")
    .hook('preAction', () => {
      if (!required || hasInput(command.opts())) return;
      command.error("error: required option '-f, --filename <path>' or '-k, --kustomize <dir>' not specified");
    });
}
