/** When a process started, in clock ticks since boot, from its `/proc/<pid>/stat`. Undefined for one that has ended. */
export function startTimeIn(stat: string): string | undefined {
  // The command's name may hold spaces and brackets, so fields are counted from its end.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields[0] === 'Z' ? undefined : fields[19];
}
