/**
 * The programs that put known files in force: sysctls, modules, the trust store and the runtime's CRI. Evidence:
 * sysctl.d(5), modprobe(8) and update-ca-certificates(8), and the `settings` scenario on a virtual machine.
 */

import { isWithin } from '../../shared/disk/paths.js';
import type { Files, GrpcReply } from '../host/host.js';
import { filesAmong } from '../os/unit-files.js';
import { type Command, FLAG, LIST, parse } from './commands.js';
import { placeText } from './install.js';

/** A real kernel has a thousand keys. The model takes any key or module for one of its own, but for these. */
const UNKNOWN = /no[._/]such/;
/** Any other key has no value until a file gives it one. */
const DEFAULTS = {
  'vm/swappiness': '60',
  'vm/max_map_count': '65530',
  'net/ipv4/ip_forward': '0',
  'net/core/somaxconn': '4096',
};
const STORES = {
  'update-ca-certificates': ['/usr/local/share/ca-certificates', '.crt', '/etc/ssl/certs/ca-certificates.crt'],
  'update-ca-trust': [
    '/etc/pki/ca-trust/source/anchors',
    '',
    '/etc/pki/ca-trust/extracted/openssl/ca-bundle.trust.crt',
  ],
} as const;

const text = (field: number, value: Buffer | string): Buffer =>
  Buffer.concat([Buffer.of(field * 8 + 2, value.length), Buffer.from(value)]);
const condition = (type: string): Buffer => text(1, Buffer.concat([text(1, type), Buffer.of(16, 1)]));
const READY = text(1, Buffer.concat([condition('RuntimeReady'), condition('NetworkReady')]));

export class Settings {
  private readonly files: Files;
  /** What a boot clears. */
  private readonly live = new Set<string>();
  private servesCri = true;

  constructor(files: Files) {
    this.files = files;
  }

  boot(): void {
    for (const path of this.live) this.files.remove(path);
    for (const [key, value] of Object.entries(DEFAULTS)) this.show(`/proc/sys/${key}`, value);
    for (const unit of ['systemd-modules-load', 'systemd-sysctl', 'containerd', 'coreos-update-ca-trust'])
      this.started(`${unit}.service`);
  }

  started(unit: string): void {
    if (unit === 'systemd-sysctl.service') this.setSysctls(['']);
    if (unit === 'systemd-modules-load.service') for (const name of this.linesIn('modules-load.d')) this.load(name);
    if (unit === 'coreos-update-ca-trust.service') this.rebuild('update-ca-trust');
    // containerd starts, without its CRI plugin, if that has both of these. Evidence: a run on kind.
    const config = this.files.read('/etc/containerd/config.toml')?.toString() ?? '';
    if (unit === 'containerd.service')
      this.servesCri = !(/^\s*config_path\s*=\s*"[^"]/m.test(config) && config.includes('registry.mirrors'));
  }

  private show(path: string, value: string): void {
    placeText(this.files, path, `${value}\n`);
    this.live.add(path);
  }

  runtimeStatus(): GrpcReply {
    return this.servesCri ? { status: 0, message: READY } : { status: 12, message: Buffer.alloc(0) };
  }

  readonly commands: Record<string, Command> = {
    '/lib/systemd/systemd-sysctl': (args) => this.setSysctls(parse(args, { prefix: LIST }).values.prefix ?? ['']) ?? '',
    modprobe: (args) => {
      const flags = { remove: FLAG, 'use-blacklist': FLAG, 'dry-run': FLAG, verbose: FLAG };
      const { values, positionals } = parse(args, flags, 1);
      const [name = ''] = positionals;
      if (UNKNOWN.test(name)) throw new Error(`FATAL: Module ${name} not found`);
      if (values['dry-run']) return this.files.stat(`/sys/module/${name}`) ? '' : `insmod ${name}.ko`;
      values.remove ? this.files.remove(`/sys/module/${name}`) : this.load(name);
      return '';
    },
    'update-ca-certificates': (args) => parse(args, { fresh: FLAG }) && this.rebuild('update-ca-certificates'),
    'update-ca-trust': (args) => parse(args, {}, 0, 1) && this.rebuild('update-ca-trust'),
  };

  private linesIn(name: string): string[] {
    const paths = filesAmong(
      this.files,
      ['/etc', '/run', '/usr/lib'].map((top) => `${top}/${name}`),
      '.conf',
    );
    const lines = paths.flatMap((path) => this.files.read(path)?.toString().split('\n') ?? []);
    return lines.map((line) => line.trim()).filter((line) => /^-?\w/.test(line));
  }

  private setSysctls(prefixes: string[]): void {
    for (const line of this.linesIn('sysctl.d')) {
      const [, name, value = ''] = /^-?(\w[\w-]*(?:[./][\w-]+)+)\s*=\s*(.*)$/.exec(line) ?? [];
      const key = `/${name?.replaceAll('.', '/')}`;
      if (name && !UNKNOWN.test(name) && prefixes.some((prefix) => isWithin(key, prefix)))
        this.show(`/proc/sys${key}`, value);
    }
  }

  private load(name: string): void {
    if (/^[\w-]+$/.test(name) && !UNKNOWN.test(name)) this.show(`/sys/module/${name.replaceAll('-', '_')}`, '');
  }

  private rebuild(command: keyof typeof STORES): string {
    const [directory, suffix, bundle] = STORES[command];
    const anchors = filesAmong(this.files, [directory], suffix).map((path) => this.files.read(path)?.toString());
    if (anchors.length > 0 || this.files.stat(bundle)) placeText(this.files, bundle, anchors.join('\n'));
    return '';
  }
}
