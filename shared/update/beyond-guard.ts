/** What the guard on the host cannot take back. It needs systemd to start, and restores only what mcfg itself changed. */
import type { Change } from './model.js';
import { isOsChange } from './plan.js';

/** Read before systemd starts the guard's timer, or needed by its script or its reboot. */
const NEEDED_BY_GUARD = [
  /^\/boot\//,
  /^\/etc\/(?:fstab|crypttab|ld\.so\.preload|selinux\/config|default\/grub(?:\.d\/.*)?)$/,
  /^\/etc\/systemd\/(?:system\.conf|system-generators\/)/,
  /^\/etc\/systemd\/system\/(?:(?:default|timers|basic|sysinit|shutdown|reboot)\.target|systemd-reboot\.service|(?:-|var|boot)\.mount)(?:$|\.d\/)/,
  /^(?:\/usr)?\/bin\/(?:sh|dash|bash|cp|mv|rm|sync|systemctl)$/,
];

function limitOf(change: Change): string | undefined {
  const { kind, path, user } = change;
  if (kind === 'password') return `the password of ${user} comes back only when the daemon runs again`;
  if (kind === 'package')
    return `going back on ${path} leaves its dependencies, its files in /etc and what its scripts did, and needs a repository that still has any earlier version`;
  if (kind === 'user' && change.change === 'added')
    return `the user ${user} is expired and keeps the home, and is not deleted`;
  if (kind === 'kernelArguments')
    return 'with rpm-ostree, kernel arguments that stop the boot before systemd need a console';
  if (isOsChange(change)) return 'an OS that does not boot as far as systemd needs a console';
  if (NEEDED_BY_GUARD.some((pattern) => pattern.test(path)))
    return `a mistake in ${path} can keep the guard itself from running`;
  const runs = change.unit?.endsWith('.service') && change.change === 'added' && path.endsWith(change.unit);
  return runs ? `what ${change.unit} does when it runs is not undone` : undefined;
}

/** One sentence for each way in which a revert of these changes could fall short. */
export const beyondGuard = (changes: Change[]): string[] => [
  ...new Set(changes.flatMap((change) => limitOf(change) ?? [])),
];
