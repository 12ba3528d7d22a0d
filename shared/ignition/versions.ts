export interface SpecVersion {
  major: 2 | 3;
  minor: number;
  /** As a config declares it: `3.2.0`. */
  name: string;
}

function minorsUpTo(major: 2 | 3, newest: number): SpecVersion[] {
  return Array.from({ length: newest + 1 }, (_, minor) => ({ major, minor, name: `${major}.${minor}.0` }));
}

export const READABLE = [...minorsUpTo(2, 4), ...minorsUpTo(3, 6)];

export const READABLE_VERSIONS = '2.0.0 to 2.4.0, or 3.0.0 to 3.6.0';

/** The version of every rendered config. */
export const RENDERED_VERSION: SpecVersion = { major: 3, minor: 5, name: '3.5.0' };

export function findVersion(name: unknown): SpecVersion | undefined {
  return READABLE.find((version) => version.name === name);
}

/** Whether `version` has a feature that came with these minors of spec 2 and spec 3. A spec left out never had it. */
export function supports(version: SpecVersion, since: { 2?: number; 3?: number }): boolean {
  return version.minor >= (since[version.major] ?? Number.POSITIVE_INFINITY);
}
