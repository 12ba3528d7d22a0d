import type { Files } from '../../../daemon/host/host.js';
import { SHADOW_FILE } from '../../../shared/disk/paths.js';
import { type Command, FLAG, parse, subcommands, TEXT } from './commands.js';

export function chpasswd(files: Files): Command {
  return (args, stdin) => {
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

/** Only what unpacking the extensions image takes. The image has no contents here. */
export function podman(): Command {
  const containers = new Set<string>();
  const existing = (name = ''): string => {
    if (!containers.has(name)) throw new Error(`no container with name or ID "${name}" found`);
    return name;
  };
  return subcommands({
    create: (args) => {
      const { name = '', replace } = parse(
        args,
        { replace: FLAG, name: TEXT, network: TEXT, authfile: TEXT },
        1,
        2,
      ).values;
      if (containers.has(name) && !replace) throw new Error(`the container name "${name}" is already in use`);
      containers.add(name);
      return '';
    },
    cp: (args) => existing(parse(args, {}, 2).positionals[0]?.split(':')[0]),
    rm: (args) => String(containers.delete(existing(parse(args, {}, 1).positionals[0]))),
  });
}

/** Since nothing is unpacked, there is never anything to remove. */
export const rm: Command = (args) => {
  const [path = ''] = parse(
    args,
    { recursive: { ...FLAG, short: 'r' }, force: { ...FLAG, short: 'f' } },
    1,
  ).positionals;
  if (!path.startsWith('/run/')) throw new Error('only paths under /run are modelled');
  return '';
};
