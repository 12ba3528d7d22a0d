/** useradd, usermod and chpasswd. Evidence: their manual pages, and the `host` scenario on a virtual machine. */

import { PASSWD_FILE, SHADOW_FILE } from '../../shared/disk/paths.js';
import type { Files } from '../host/host.js';
import { type Command, FLAG, parse, TEXT } from './commands.js';
import { place } from './install.js';

const GROUP_FILE = '/etc/group';

export function userCommands(files: Files): Record<string, Command> {
  const rowsOf = (path: string): string[][] =>
    (files.read(path)?.toString().match(/.+/g) ?? []).map((line) => line.split(':'));
  function edit(path: string, change: (rows: string[][]) => unknown): string {
    const rows = rowsOf(path);
    change(rows);
    files.overwrite(path, Buffer.from(rows.map((row) => `${row.join(':')}\n`).join('')));
    return '';
  }
  function rowOf(rows: string[][], name: string | undefined): string[] {
    const row = rows.find(([each]) => each === name);
    if (!row) throw new Error(`'${name}' does not exist`);
    return row;
  }
  const set = (path: string, name: string | undefined, field: number, value: string | undefined): string =>
    value === undefined ? '' : edit(path, (rows) => rowOf(rows, name).splice(field, 1, value));

  return {
    chpasswd(args, { stdin = '' }) {
      if (!parse(args, { encrypted: FLAG }).values.encrypted) throw new Error('only --encrypted is modelled');
      const [user, hash, ...rest] = stdin.trim().split(':');
      if (hash === undefined || rest.length > 0) throw new Error('error detected, changes ignored');
      return set(SHADOW_FILE, user, 1, hash);
    },
    useradd(args) {
      const options = { 'create-home': FLAG, 'user-group': FLAG, gid: TEXT, password: TEXT, comment: TEXT };
      const {
        values,
        positionals: [name = ''],
      } = parse(args, options, 1);
      const id = 2000 + rowsOf(PASSWD_FILE).length;
      const { uid, gid } = files.unprivileged ?? {
        uid: id,
        gid: values.gid ? Number(rowOf(rowsOf(GROUP_FILE), values.gid)[2]) : id,
      };
      edit(PASSWD_FILE, (rows) => rows.push([name, `x:${uid}:${gid}:${values.comment}:/home/${name}:/bin/sh`]));
      edit(SHADOW_FILE, (rows) => rows.push([name, `${values.password}:20000:0:99999:7:::`]));
      if (!values.gid) edit(GROUP_FILE, (rows) => rows.push([name, `x:${gid}:`]));
      place(files, `/home/${name}`, { kind: 'directory', mode: 0o700, uid, gid });
      return '';
    },
    usermod(args) {
      const {
        values,
        positionals: [name = ''],
      } = parse(args, { groups: TEXT, shell: TEXT, expiredate: TEXT }, 1);
      const groups = values.groups?.split(',').filter(Boolean) ?? [];
      for (const group of groups) rowOf(rowsOf(GROUP_FILE), group);
      set(PASSWD_FILE, name, 6, values.shell);
      set(SHADOW_FILE, name, 7, values.expiredate);
      return edit(GROUP_FILE, (rows) => {
        for (const row of rows) {
          const others = (row[3] ?? '').split(',').filter((member) => member && member !== name);
          row[3] = [...others, ...(groups.includes(row[0] ?? '') ? [name] : [])].join(',');
        }
      });
    },
  };
}
