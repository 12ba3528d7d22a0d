/** The guard's undo: POSIX shell that needs no Node.js, container or network, only file tools and the OS's own. */

import {
  attributesSource,
  backwards,
  inWritingOrder,
  type PathState,
  sameState,
  type Write,
  withAttributesOf,
} from '../../disk/path-state.js';
import { quoted } from '../../os/command.js';
import { GUARD_FIRED_THIS_BOOT, TEMPORARY_NAME } from '../../paths.js';
import type { Journal } from '../../records/journal.js';
import type { UndoScript } from '../../resources/resource.js';

// Only the simulator runs the script on another system, whose tools lack these flags.
const GNU = process.platform === 'linux';

// Nothing stops at an error: as much as can be put back, is.
const FUNCTIONS = `
# Each path is worked on from inside its directory, which is entered a step at a time and checked after each. So no link
# is followed, not even one that a user swaps in meanwhile. With a second argument, missing directories are made.
descend() { [ ! -L "./$1" ] && here=\${PWD%/} && cd -P "./$1" 2>/dev/null && [ "$PWD" = "$here/$1" ]; }
enter() {
  cd -P "$root/" || return
  name=\${1#/}
  while [ "$name" != "\${name#*/}" ]; do
    if [ -n "$2" ] && [ ! -e "./\${name%%/*}" ]; then mkdir "./\${name%%/*}"; fi
    descend "\${name%%/*}" || return
    name=\${name#*/}
  done
}
is_directory() { [ -d "./$name" ] && [ ! -L "./$name" ]; }
remove() { if is_directory; then rmdir "./$name"; else rm -f "./$name"; fi; }
put_absent() { enter "$1" && remove; }
begin() { enter "$1" make && rm -f ${TEMPORARY_NAME}; }
swap() {
  if [ -d "./$name" ]; then remove || return; fi
  mv -f${GNU ? 'T' : ''} ${TEMPORARY_NAME} "./$name"
}
label() { if [ -e "$root/sys/fs/selinux/enforce" ]; then restorecon "$root$1"; fi; }
# Runs a command on the file itself, through a descriptor.
in_place() {
  [ -f "./$name" ] && [ ! -L "./$name" ] &&
    { [ "$(readlink /proc/self/fd/4)" = "\${PWD%/}/$name" ] && "$@" /proc/self/fd/4; } 4<"./$name"
}
put_file() {
  begin "$1" || return
  cp -p${GNU ? 'T --remove-destination' : ''} $3 "$guard/files/$2" ${TEMPORARY_NAME} && sync ${TEMPORARY_NAME} && swap ||
    # A bind mount cannot be replaced, and a full disk has no room for a second copy.
    { rm -f ${TEMPORARY_NAME}; in_place cp -p $3 "$guard/files/$2"; }
  label "$1"
}
put_attributes() { enter "$1" && { [ -z "$3" ] || in_place chown "$3"; } && in_place chmod "$2"; }
put_link() {
  begin "$1" && ln -sn -- "$2" ${TEMPORARY_NAME} && { chown -h "$3" ${TEMPORARY_NAME}; swap || rm -f ${TEMPORARY_NAME}; }
}
put_hard_link() { enter "$2" && begin "$1" && remove && ln -n "$root$2" "./$name"; }
put_directory() {
  begin "$1" || return
  is_directory || { rm -f "./$name" && mkdir "./$name"; } || return
  descend "$name" && chown "$3" . && chmod "$2" . && label "$1"
}
`;

/** As one word of shell, byte for byte. */
function targetOf({ target, rawTarget }: PathState & { kind: 'link' }): string {
  if (!rawTarget) return quoted(target);
  return `"$(printf '${[...Buffer.from(rawTarget, 'base64')].map((byte) => `\\${byte.toString(8)}`).join('')}')"`;
}

function commandFor({ path, state }: Write, index: number, present: PathState | undefined): string {
  // With fewer than five digits, chmod keeps a directory's setgid bit.
  const mode = 'mode' in state ? state.mode.toString(8).padStart(5, '0') : '';
  const owner = 'uid' in state ? `${state.uid}:${state.gid}` : '';
  switch (state.kind) {
    case 'absent':
      return `put_absent ${quoted(path)}`;
    case 'file':
      return `put_file ${quoted(path)} ${index}${state.attributesOf && GNU ? ' --preserve=xattr' : ''}`;
    case 'link':
      return `put_link ${quoted(path)} ${targetOf(state)} ${owner}`;
    case 'hardLink':
      return `put_hard_link ${quoted(path)} ${quoted(state.target)}`;
    case 'directory':
      return `put_directory ${quoted(path)} ${mode} ${owner}`;
    case 'attributes':
      // chown clears file capabilities, even if the owner stays.
      return `put_attributes ${quoted(path)} ${mode} ${present && sameState({ ...present, mode: state.mode } as PathState, state, false) ? '' : owner}`;
  }
}

/** The script, and the files that it expects in `files/` beside it. */
export function undoScript(
  journal: Journal,
  directory: string,
  parts: UndoScript[],
): { script: string; copies: Map<number, PathState> } {
  const writes = inWritingOrder(backwards(journal.draftLater ? [] : [...journal.steps, journal.record]));
  // The copies are made before the update's first write, when each original is still at its own path.
  const copyOf = ({ path, state }: Write): PathState =>
    attributesSource(state) ? withAttributesOf(path, state) : state;
  const copies = new Map(
    writes.flatMap((write, index) => (write.state.kind === 'file' ? [[index, copyOf(write)]] : [])),
  );
  const written = new Map(journal.steps.map(({ path, after }) => [path, after]));
  const script = `#!/bin/sh
# Written by mcfg. Puts a node back as it was before an update that was not confirmed healthy.
if [ ! -d "$1" ]; then echo 'usage: undo.sh ROOT [after-rollback]' >&2; exit 2; fi
cd -P "$1" || exit
root=\${PWD%/}
guard=$root${quoted(directory)}
umask 022
${FUNCTIONS}
restore() {
${writes.map((write, index) => `  ${commandFor(write, index, written.get(write.path))}`).join('\n')}
  cd /
}

# The deployment that was rolled back to has an /etc of its own, and the update was written there too.
if [ "$2" = after-rollback ]; then
  if [ ! -e "$guard/fired" ] || [ -e "$guard/restored" ]; then exit 0; fi
  restore
  : >"$guard/restored"
  systemctl daemon-reload
  exec systemctl start --no-block default.target
fi

# A shutdown inhibitor, such as apt's, refuses even root. The shutdown itself ends this loop.
reboot_node() {
  until systemctl reboot; [ "$(systemctl is-system-running)" = stopping ]; do sleep 10; done
  exit 0
}
if [ -e "$guard/fired" ] && [ -e "$root${GUARD_FIRED_THIS_BOOT}" ]; then reboot_node; fi

# The daemon disarms by removing this same file, so only one of the two goes ahead.
mv "$guard/armed" "$guard/firing" 2>/dev/null || [ -e "$guard/firing" ] || exit 0
: >"$root${GUARD_FIRED_THIS_BOOT}"
sync "$guard"
echo 'mcfg guard: the node was not confirmed healthy in time, so the update is undone' >&2
restore
${parts.map(({ commands }) => commands).join('')}# Recorded before the reboot, so that there is never a second one.
mv "$guard/firing" "$guard/fired" && sync "$guard" && reboot_node
`;
  return { script, copies };
}
