import { SHADOW_FILE } from '../../shared/disk/paths.js';
import type { Files } from '../host/host.js';
import { type Command, FLAG, parse } from './commands.js';

export function chpasswd(files: Files): Command {
  return (args, { stdin = '' }) => {
    if (!parse(args, { encrypted: FLAG }).values.encrypted) throw new Error('only --encrypted is modelled');
    const rows = (files.read(SHADOW_FILE)?.toString() ?? '').split('\n').map((line) => line.split(':'));
    for (const line of stdin.split('\n').filter(Boolean)) {
      const [user, hash, ...rest] = line.split(':');
      const row = rows.find(([name]) => name === user);
      if (!row || hash === undefined || rest.length > 0) throw new Error('error detected, changes ignored');
      row[1] = hash;
    }
    files.overwrite(SHADOW_FILE, Buffer.from(rows.map((row) => row.join(':')).join('\n')));
    return '';
  };
}

/** Only for a directory of files under /run. */
export function rm(files: Files): Command {
  return (args) => {
    const flags = { recursive: { ...FLAG, short: 'r' }, force: { ...FLAG, short: 'f' } };
    const [path = ''] = parse(args, flags, 1).positionals;
    if (!path.startsWith('/run/')) throw new Error('only paths under /run are modelled');
    for (const name of files.list(path)) files.remove(`${path}/${name}`);
    files.remove(path);
    return '';
  };
}
