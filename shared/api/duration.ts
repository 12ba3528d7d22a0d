/** Durations as Go, and so Kubernetes, reads and writes them: `90s`, `1h30m`. */
const SECOND = 10n ** 9n;
const MAX_INT64 = 2n ** 63n - 1n;
const MAX_LENGTH = 100;
const NANOSECONDS: Record<string, bigint> = {
  ns: 1n,
  us: 1000n,
  '\u00b5s': 1000n,
  '\u03bcs': 1000n,
  ms: 10n ** 6n,
  s: SECOND,
  m: 60n * SECOND,
  h: 3600n * SECOND,
};
const DURATION_TERM = /(?=\.?\d)(\d*)(?:\.(\d*))?(ns|[u\u00b5\u03bcm]s|s|m|h)/g;

export function parseNanoseconds(text: string): bigint | undefined {
  const terms = text.replace(/^[-+]/, '');
  if (terms === '0') return 0n;
  if (terms === '' || terms.length > MAX_LENGTH || terms.replace(DURATION_TERM, '') !== '') return undefined;
  let sum = 0n;
  for (const [, whole = '', fraction = '', unit = ''] of terms.matchAll(DURATION_TERM)) {
    sum += (BigInt(whole + fraction) * (NANOSECONDS[unit] ?? 0n)) / 10n ** BigInt(fraction.length);
  }
  if (sum > MAX_INT64) return undefined;
  return text.startsWith('-') ? -sum : sum;
}

function decimal(amount: bigint, unit: bigint): string {
  const fraction = String(unit + (amount % unit)).slice(1);
  return `${amount / unit}.${fraction}`.replace(/\.?0*$/, '');
}

export function formatDuration(nanoseconds: bigint): string {
  if (nanoseconds < 0n) return `-${formatDuration(-nanoseconds)}`;
  if (nanoseconds === 0n) return '0s';
  if (nanoseconds < 1000n) return `${nanoseconds}ns`;
  if (nanoseconds < 10n ** 6n) return `${decimal(nanoseconds, 1000n)}\u00b5s`;
  if (nanoseconds < SECOND) return `${decimal(nanoseconds, 10n ** 6n)}ms`;
  const minutes = nanoseconds / (60n * SECOND);
  const larger = `${minutes >= 60n ? `${minutes / 60n}h` : ''}${minutes > 0n ? `${minutes % 60n}m` : ''}`;
  return `${larger}${decimal(nanoseconds % (60n * SECOND), SECOND)}s`;
}

/** Milliseconds, or undefined if the text is not a duration, or is a negative one. */
export function parseDuration(text: string): number | undefined {
  const nanoseconds = text.startsWith('-') ? undefined : parseNanoseconds(text);
  return nanoseconds === undefined ? undefined : Number(nanoseconds) / 1e6;
}

/** Milliseconds as people write them: `2m`, where Go has `2m0s`. */
export function durationText(milliseconds: number): string {
  return formatDuration(BigInt(Math.round(milliseconds)) * 10n ** 6n).replace(/(?<=[hm])0[ms]/g, '');
}
