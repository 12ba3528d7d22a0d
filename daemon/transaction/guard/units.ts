import { posix } from 'node:path';
import { SYSTEMD_DIRECTORY } from '../../../shared/disk/paths.js';
import { GUARD_DIRECTORY, GUARD_SCRIPT, GUARD_UNIT_PREFIX } from '../../paths.js';
import type { UndoScript } from '../../resources/resource.js';

export const GUARD_TIMER = `${GUARD_UNIT_PREFIX}.timer`;
export const GUARD_SERVICE = `${GUARD_UNIT_PREFIX}.service`;
export const RESTORE_SERVICE = `${GUARD_UNIT_PREFIX}-restore.service`;

const linkIn = (target: string, unit: string): string => `${SYSTEMD_DIRECTORY}/${target}.wants/${posix.basename(unit)}`;

/** The link that enables each unit that needs one. */
export const GUARD_LINKS = new Map([
  [GUARD_TIMER, linkIn('timers.target', GUARD_TIMER)],
  [RESTORE_SERVICE, linkIn('sysinit.target', RESTORE_SERVICE)],
]);

// Without the default dependencies, the guard also runs on a node whose start-up hangs before sysinit.target.
const EARLY = `DefaultDependencies=no
Conflicts=shutdown.target
Before=shutdown.target
RequiresMountsFor=${GUARD_DIRECTORY}`;

/** Gone at the next boot, when the timer's own setting applies. */
export const GUARD_DEADLINE = '/run/systemd/system/mcfg-guard.timer.d/deadline.conf';

/** For a boot that is under way: the timer is due this long after systemd started. */
export const deadlineDropin = (seconds: number): string =>
  `[Timer]\nOnStartupSec=\nOnStartupSec=${seconds.toFixed(3)}s\n`;

/** Each unit's text, by its path. OnActiveSec would not do, since each daemon-reload starts it again. */
export function guardUnits(timeoutSeconds: number, parts: UndoScript[]): Map<string, string> {
  const timer = `[Unit]
Description=Time left to confirm the last mcfg update
${EARLY}

[Timer]
OnStartupSec=${timeoutSeconds}s
AccuracySec=1s

[Install]
WantedBy=timers.target
`;
  const service = `[Unit]
Description=Undo an mcfg update that was not confirmed healthy
${EARLY}${parts.map(({ needsMount }) => (needsMount ? `\nRequiresMountsFor=${needsMount}` : '')).join('')}

[Service]
Type=oneshot
ExecStart=/bin/sh ${GUARD_SCRIPT} /
`;
  const restore = `[Unit]
Description=Put back the files of the OS deployment that mcfg rolled back to
${EARLY}
After=local-fs.target
Before=sysinit.target
ConditionPathExists=${GUARD_DIRECTORY}/fired

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh ${GUARD_SCRIPT} / after-rollback

[Install]
WantedBy=sysinit.target
`;
  const units = new Map([
    [GUARD_TIMER, timer],
    [GUARD_SERVICE, service],
  ]);
  return parts.some(({ restoresAfterBoot }) => restoresAfterBoot) ? units.set(RESTORE_SERVICE, restore) : units;
}
