/**
 * apt and dpkg, with a repository that has every package in every version, and no dependencies between them. Evidence:
 * the `packages` scenario on a virtual machine.
 */

import type { Files } from '../host/host.js';
import { DPKG_STATUS, type Installed, installedPackages } from '../resources/packages/dpkg.js';
import { type Command, FLAG, LIST, parse } from './commands.js';
import { placeText } from './install.js';

const NEWEST = '1.0';
const ANY = Number.POSITIVE_INFINITY;
const flags = (names: string): Record<string, typeof FLAG> =>
  Object.fromEntries(names.split(' ').map((name) => [name, FLAG]));

export function packageCommands(files: Files, missing: string[] = []): Record<string, Command> {
  function change(name: string, version: string | undefined, state = 'installed', isHeld = false): string {
    const all = installedPackages(files);
    if (version) all.set(name, { version, isHeld, state });
    else all.delete(name);
    const stanza = ([name, { version, isHeld, state }]: [string, Installed]): string =>
      `Package: ${name}\nStatus: ${isHeld ? 'hold' : 'install'} ok ${state}\nVersion: ${version}\nArchitecture: all\n\n`;
    placeText(files, DPKG_STATUS, [...all].sort().map(stanza).join(''));
    return '';
  }

  return {
    'apt-get'(args) {
      const known =
        'quiet yes allow-downgrades allow-change-held-packages simulate download-only reinstall no-remove fix-broken';
      const { values, positionals } = parse(args, { ...flags(known), option: LIST }, 1, ANY);
      const archives = values.option?.find((each) => each.startsWith('Dir::Cache::Archives='))?.split('=')[1];
      const lines = positionals.slice(1).map((word) => {
        const [, name = '', removes, version = removes ? undefined : NEWEST] = /^(.*?)(?:(-)|=(.*))?$/.exec(word) ?? [];
        if (missing.includes(name) || name.includes('no-such')) throw new Error(`E: Unable to locate package ${name}`);
        if ('simulate' in values) return version ? `Inst ${name} (${version} model [all])` : `Remv ${name}`;
        if (version) placeText(files, `${archives}/${name}_${version.replace(':', '%3a')}_all.deb`, '');
        const present = installedPackages(files).get(name);
        // apt calls such a package "already the newest version", and exits 0.
        const isLeft = present?.state === 'half-installed' && present.version === version;
        return 'download-only' in values || isLeft ? '' : change(name, version);
      });
      return lines.join('\n');
    },
    dpkg(args) {
      const known = 'force-confold force-remove-reinstreq skip-same-version configure pending install unpack remove';
      const { values, positionals } = parse(args, flags(known), 0, ANY);
      for (const word of positionals) {
        const [, name = word, version] = /([^/]*)_(.*)_all\.deb$/.exec(word) ?? [];
        if (version && !files.stat(word)) throw new Error(`cannot access archive '${word}'`);
        change(name, version?.replace('%3a', ':'), values.unpack ? 'unpacked' : 'installed');
      }
      return '';
    },
    'apt-mark'(args) {
      const [verb, name = ''] = parse(args, {}, 2).positionals;
      const present = installedPackages(files).get(name);
      return change(name, present?.version, present?.state, verb === 'hold');
    },
    sync: () => '',
  };
}
