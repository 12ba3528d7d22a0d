const SUBTYPE = 'vnd.coreos.ignition+json';
const OLDEST_SERVED = '2.2.0';
const NEWEST_MINOR = 5;
const FULL_VERSION = /^(\d+)\.(\d+)\.\d+(-[0-9A-Za-z.-]+)?$/;

interface MediaRange {
  subtype: string;
  parameters: Map<string, string>;
}

function parseMediaRange(text: string): MediaRange {
  const [type = '', ...pairs] = text.split(';').map((part) => part.trim().toLowerCase());
  const parameters = pairs.map((pair): [string, string] => {
    const [name = '', value = ''] = pair.split('=');
    return [name.trim(), value.trim().replace(/^"(.*)"$/, '$1')];
  });
  return { subtype: type.split('/')[1] ?? '', parameters: new Map(parameters) };
}

const weightOf = ({ parameters }: MediaRange): number => Number(parameters.get('q') ?? 1);

/**
 * The spec version to serve for an Accept header, or undefined if the client reads none of ours. Ignition names the
 * newest version that it reads. A client that names none, such as curl, gets the oldest.
 */
export function negotiateVersion(accept: string | undefined): string | undefined {
  const asked = (accept ?? '')
    .split(',')
    .map(parseMediaRange)
    .filter((range) => range.subtype === SUBTYPE && weightOf(range) > 0)
    .sort((a, b) => weightOf(b) - weightOf(a))
    .map((range) => FULL_VERSION.exec(range.parameters.get('version') ?? ''))
    .find(Boolean);
  if (!asked) return OLDEST_SERVED;

  const major = Number(asked[1]);
  // A client at 3.4.0-experimental does not read 3.4.0 yet.
  const minor = Number(asked[2]) - (asked[3] ? 1 : 0);
  if (major === 2 && minor >= 2) return OLDEST_SERVED;
  return major === 3 && minor >= 0 ? `3.${Math.min(minor, NEWEST_MINOR)}.0` : undefined;
}
