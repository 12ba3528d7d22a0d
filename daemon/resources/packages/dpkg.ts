/** What dpkg has installed, and the commands that change it. */

import { setTimeout as sleep } from 'node:timers/promises';
import type { CommandResult, Host, Tree } from '../../host/host.js';

export const PACKAGE_FAILURE = 'PackageChangeFailed';
export const DPKG_STATUS = '/var/lib/dpkg/status';
const LOG = '/run/mcfg-packages.log';
const LOCK_WAIT_MS = 15 * 60_000;
const LOCK_RETRY_MS = 2000;
const IS_LOCKED = /Could not get lock|locked by another process|Unable to acquire the dpkg/;

/** Nothing asks a question, and Ubuntu's needrestart restarts no service behind the gate's back. */
export const UNATTENDED = ['DEBIAN_FRONTEND=noninteractive', 'UCF_FORCE_CONFFOLD=1', 'NEEDRESTART_SUSPEND=1'];
/** Finishes what a power cut, or a killed dpkg, has left. A file that someone has changed stays. */
export const CONFIGURE = ['dpkg', '--force-confold', '--configure', '--pending'];

export interface Installed {
  version: string;
  isHeld: boolean;
  /** dpkg's word, such as `installed`, `unpacked` or `half-installed`. */
  state: string;
}

export const isWhole = ({ state }: Installed): boolean => /^(?:installed|triggers-)/.test(state);

/** dpkg was stopped, or a script failed. `unpacked` is no fault: it is what anyone's upgrade shows for a while. */
export const isBroken = ({ state }: Installed): boolean => state.startsWith('half-');

/** See dpkg(1). A package of another architecture is named as apt names it: `libc6:i386`. */
export function installedPackages(tree: Tree): Map<string, Installed> {
  const stanzas = (tree.read(DPKG_STATUS)?.toString('latin1') ?? '').split('\n\n').map((stanza) => {
    const fields = stanza.matchAll(/^(Package|Status|Version|Architecture): (.*)$/gm);
    return Object.fromEntries([...fields].map(([, name, value]) => [name, value])) as Record<string, string>;
  });
  const native = ['all', stanzas.find(({ Package }) => Package === 'dpkg')?.Architecture];
  const found = new Map<string, Installed>();
  for (const { Package = '', Status = '', Version = '', Architecture } of stanzas) {
    const [want, , state = 'not-installed'] = Status.split(' ');
    if (state === 'not-installed' || state === 'config-files') continue;
    const name = native.includes(Architecture) ? Package : `${Package}:${Architecture}`;
    found.set(name, { version: Version, isHeld: want === 'hold', state });
  }
  return found;
}

/**
 * In a unit of its own, since dpkg must not die with the daemon's pod, as it would when the runtime is upgraded. The
 * output goes to a file for the same reason. Others who hold dpkg's lock are waited for.
 */
export async function runOnHost({ files, run }: Host, argv: string[]): Promise<CommandResult> {
  const unit = ['systemd-run', '--quiet', '--collect', '--service-type=oneshot', '--property=KillMode=process'];
  for (const giveUpAt = Date.now() + LOCK_WAIT_MS; ; await sleep(LOCK_RETRY_MS)) {
    files.remove(LOG);
    const result = await run?.([...unit, `--property=StandardOutput=file:${LOG}`, '--', 'env', ...UNATTENDED, ...argv]);
    const said = files.read(LOG)?.toString() || result?.stderr || '';
    const { exitCode } = result ?? {};
    if (exitCode === 0 || !IS_LOCKED.test(said) || Date.now() > giveUpAt) return { exitCode, stdout: '', stderr: said };
  }
}
