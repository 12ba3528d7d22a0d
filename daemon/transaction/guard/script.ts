/** The guard's undo: POSIX shell that needs no Node.js, container or network, only file tools and the OS's own. */

import {
  attributesSource,
  backwards,
  inWritingOrder,
  type PathState,
  type Write,
  withAttributesOf,
} from '../../disk/path-state.js';
import { quoted } from '../../os/command.js';
import { GUARD_FIRED_THIS_BOOT, TEMPORARY_NAME } from '../../paths.js';
import type { Journal } from '../../records/journal.js';
import type { UndoScript } from '../../resources/resource.js';

// Nothing stops at an error: as much as can be put back, is.
const FUNCTIONS = `
# A link above a path would lead somewhere else.
direct() {
  above=\${1%/*}
  while [ -n "$above" ]; do
    if [ -L "$root$above" ]; then return 1; fi
    above=\${above%/*}
  done
}
is_directory() { [ -d "$1" ] && [ ! -L "$1" ]; }
put_absent() {
  direct "$1" || return
  if is_directory "$root$1"; then rmdir "$root$1"; else rm -f "$root$1"; fi
}
begin() {
  path=$root$1
  temporary=\${path%/*}/${TEMPORARY_NAME}
  direct "$1" && mkdir -p "\${path%/*}/" && rm -f "$temporary"
}
swap() {
  if [ -d "$path" ]; then put_absent "$1" || return; fi
  mv -f "$temporary" "$path"
}
label() { if [ -e "$root/sys/fs/selinux/enforce" ]; then restorecon "$path"; fi; }
put_file() {
  begin "$1" || return
  cp -p $3 "$guard/files/$2" "$temporary" && sync "$temporary" && swap "$1" ||
    # A bind mount cannot be replaced, and a full disk has no room for a second copy.
    { rm -f "$temporary"; [ -f "$path" ] && [ ! -L "$path" ] && cp -p $3 "$guard/files/$2" "$path"; }
  label
}
put_link() { begin "$1" && ln -s -- "$2" "$temporary" && { chown -h "$3" "$temporary"; swap "$1" || rm -f "$temporary"; }; }
put_hard_link() { direct "$2" && begin "$1" && put_absent "$1" && ln "$root$2" "$path"; }
put_directory() {
  begin "$1" || return
  is_directory "$path" || { rm -f "$path" && mkdir "$path"; } || return
  chown "$3" "$path"
  chmod "$2" "$path"
  label
}
`;

function commandFor({ path, state }: Write, index: number): string {
  const owner = 'uid' in state ? `${state.uid}:${state.gid}` : '';
  switch (state.kind) {
    case 'absent':
      return `put_absent ${quoted(path)}`;
    case 'file':
      return `put_file ${quoted(path)} ${index}${state.attributesOf && process.platform === 'linux' ? ' --preserve=xattr' : ''}`;
    case 'link':
      return `put_link ${quoted(path)} ${quoted(state.target)} ${owner}`;
    case 'hardLink':
      return `put_hard_link ${quoted(path)} ${quoted(state.target)}`;
    case 'directory':
      // With fewer than five digits, chmod keeps a directory's setgid bit.
      return `put_directory ${quoted(path)} ${state.mode.toString(8).padStart(5, '0')} ${owner}`;
  }
}

/** The script, and the files that it expects in `files/` beside it. */
export function undoScript(
  journal: Journal,
  directory: string,
  parts: UndoScript[],
): { script: string; copies: Map<number, PathState> } {
  const writes = inWritingOrder(backwards([...journal.steps, journal.record]));
  // The copies are made before the update's first write, when each original is still at its own path.
  const copyOf = ({ path, state }: Write): PathState =>
    attributesSource(state) ? withAttributesOf(path, state) : state;
  const copies = new Map(
    writes.flatMap((write, index) => (write.state.kind === 'file' ? [[index, copyOf(write)]] : [])),
  );
  const script = `#!/bin/sh
# Written by mcfg. Puts a node back as it was before an update that was not confirmed healthy.
if [ ! -d "$1" ]; then echo 'usage: undo.sh ROOT [after-rollback]' >&2; exit 2; fi
root=\${1%/}
guard=$root${quoted(directory)}
umask 022
${FUNCTIONS}
restore() {
${writes.map((write, index) => `  ${commandFor(write, index)}`).join('\n')}
}

# The deployment that was rolled back to has an /etc of its own, and the update was written there too.
if [ "$2" = after-rollback ]; then
  if [ ! -e "$guard/fired" ] || [ -e "$guard/restored" ]; then exit 0; fi
  restore
  : >"$guard/restored"
  systemctl daemon-reload
  exec systemctl start --no-block default.target
fi

# The daemon disarms by removing this same file, so only one of the two goes ahead.
mv "$guard/armed" "$guard/firing" 2>/dev/null || [ -e "$guard/firing" ] || exit 0
: >"$root${GUARD_FIRED_THIS_BOOT}"
sync "$guard"
echo 'mcfg guard: the node was not confirmed healthy in time, so the update is undone' >&2
restore
${parts.map(({ commands }) => commands).join('')}# Recorded before the reboot, so that there is never a second one.
mv "$guard/firing" "$guard/fired" && sync "$guard" && systemctl reboot
`;
  return { script, copies };
}
