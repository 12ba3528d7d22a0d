/** sshd's configuration: read from its files, which works on a draft too, and as the node's own sshd reports it. */

import { posix } from 'node:path';
import type { Host, Tree } from '../host/host.js';
import { globMatches } from './unit-links.js';
export const SSHD_CONFIG = '/etc/ssh/sshd_config';
const MAX_INCLUDE_DEPTH = 8;

export interface SshdLine {
  /** In lower case. */
  keyword: string;
  values: string[];
  path: string;
  inMatch: boolean;
}

export interface Login {
  user: string;
  groups: string[];
}

function matchesList(list: string, names: string[]): boolean {
  const matching = list
    .split(',')
    .filter((pattern) => names.some((name) => globMatches(pattern.replace(/^!/, ''), name)));
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith('!'));
}

/** A criterion that depends on the connection, such as Address, does not hold for every login, and so is not met. */
function isMet([criterion = '', list = '', ...rest]: string[], login: Login | undefined): boolean {
  if (criterion === '' || criterion.toLowerCase() === 'all') return true;
  const names = login && { user: [login.user], group: login.groups }[criterion.toLowerCase()];
  return matchesList(list, names ?? []) && isMet(rest, login);
}

/** Each file that is read starts with a line that has no keyword. A Match block ends with its file. */
function linesOf(tree: Tree, path: string, login: Login | undefined, depth: number, inMatch: boolean): SshdLine[] {
  const found: SshdLine[] = [{ keyword: '', values: [], path, inMatch }];
  let block = { isActive: true, inMatch };
  for (const line of tree.read(path)?.toString().split('\n') ?? []) {
    const words = line.replace(/(^|\s)#.*/s, '').match(/"[^"]*"|[^\s="]+/g) ?? [];
    const [name = '', ...values] = words.map((word) => word.replaceAll('"', ''));
    const keyword = name.toLowerCase();
    if (keyword === 'match') block = { isActive: isMet(values, login), inMatch: true };
    else if (!block.isActive || !keyword) continue;
    else if (keyword !== 'include') found.push({ keyword, values, path, inMatch: block.inMatch });
    for (const pattern of keyword === 'include' && depth < MAX_INCLUDE_DEPTH ? values : []) {
      const { dir, base } = posix.parse(posix.resolve('/etc/ssh', pattern));
      const names = tree.list(dir).filter((each) => globMatches(base, each));
      found.push(...names.sort().flatMap((each) => linesOf(tree, `${dir}/${each}`, login, depth + 1, block.inMatch)));
    }
  }
  return found;
}

/** The lines that apply to a login, or to all. The first for a keyword counts, and Match blocks come before the rest. */
export function sshdLines(tree: Tree, login?: Login): SshdLine[] {
  return linesOf(tree, SSHD_CONFIG, login, 0, false).sort((a, b) => Number(b.inMatch) - Number(a.inMatch));
}

/** Each keyword's values, by `sshd -T`. Undefined where that does not work. */
export async function askSshd({ run }: Host, user?: string): Promise<Map<string, string[]> | undefined> {
  const result = await run?.(['sshd', '-T', ...(user ? ['-C', `user=${user},host=,addr=`] : [])]);
  if (result?.exitCode !== 0) return undefined;
  const settings = new Map<string, string[]>();
  for (const [keyword = '', ...values] of result.stdout.split('\n').map((line) => line.split(' '))) {
    settings.set(keyword, [...(settings.get(keyword) ?? []), ...values]);
  }
  return settings;
}
