export const PERMISSION_BITS = 0o777;
export const ALL_MODE_BITS = 0o7777;

export function octal(mode: number): string {
  return `0${mode.toString(8).padStart(3, '0')}`;
}

/**
 * Whether the digits of a mode make sense as octal, as in `mode: 644`: the owner can read, nobody can write without
 * reading, and no class has a right that the one before it lacks.
 */
export function looksDecimal(mode: number): boolean {
  const [, owner, group, other] = /^[1-7]?([4-7])([014-7])([014-7])$/.exec(String(mode))?.map(Number) ?? [];
  if (owner === undefined || group === undefined || other === undefined || mode === PERMISSION_BITS) return false;
  return (group & ~owner) === 0 && (other & ~group) === 0;
}

export function describeDecimalMode(mode: number): { message: string; hint: string } {
  return {
    message: `mode ${mode} is read as a decimal number, which is ${octal(mode)} in octal`,
    hint: `write 0${mode} in YAML, or ${Number.parseInt(String(mode), 8)} in JSON`,
  };
}
