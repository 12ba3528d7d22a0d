/** `$(values.NAME)` in the texts of `spec.host`. As in a pod's command, `$$(values.NAME)` is that text itself. */
import type { HostSpec, HostValue, SecretReference } from '../api/host.js';
import { compact } from '../ignition/json.js';

const REFERENCE = /\$(\$?)\(values\.([^()\s]*)\)/g;

/** The fields that take values, by the list that they are in. */
export const TEXT_FIELDS = { files: ['text'], edits: ['block', 'line'], trustedCAs: ['text'] } as const;

export interface TextPlace {
  list: keyof typeof TEXT_FIELDS;
  index: number;
  field: string;
}

export function mapTexts(host: HostSpec, change: (text: string, place: TextPlace) => string): HostSpec {
  const lists = (Object.keys(TEXT_FIELDS) as TextPlace['list'][]).map((list) => {
    const items = host[list]?.map((item, index) => {
      const texts = Object.entries(item).filter(([field]) => TEXT_FIELDS[list].some((each) => each === field));
      const changed = texts.map(([field, text]) => [field, change(text, { list, index, field })]);
      return { ...item, ...Object.fromEntries(changed) };
    });
    return [list, items];
  });
  return compact({ ...host, ...Object.fromEntries(lists) });
}

export const namesIn = (text = ''): string[] =>
  [...text.matchAll(REFERENCE)].flatMap(([, escaped, name = '']) => (escaped ? [] : name));

export function referencesIn(host: HostSpec = {}): (TextPlace & { name: string })[] {
  const found: (TextPlace & { name: string })[] = [];
  mapTexts(host, (text, place) => {
    for (const name of namesIn(text)) found.push({ ...place, name });
    return text;
  });
  return found;
}

export const usedNames = (host?: HostSpec): Set<string> => new Set(referencesIn(host).map(({ name }) => name));

export const definitionOf = ({ values = {} }: HostSpec, name: string): HostValue | undefined =>
  Object.hasOwn(values, name) ? values[name] : undefined;

/** The definitions that some text uses. A node is given no others. */
export const usedValues = (host: HostSpec = {}): HostValue[] =>
  [...usedNames(host)].flatMap((name) => definitionOf(host, name) ?? []);

/** In one pass, so that nothing in a value is ever read as a reference. */
export const insertValues = (text: string, textOf: (name: string) => string): string =>
  text.replace(REFERENCE, (whole, escaped, name) => (escaped ? whole.slice(1) : textOf(name)));

export const renameValue = (text: string, from: string, to: string): string =>
  text.replace(REFERENCE, (whole, escaped, name) => (!escaped && name === from ? `$(values.${to})` : whole));

/** Where a value comes from, in words. Among a node's inputs, it is the key of the value. */
export function sourceOf({ node, label, secret }: HostValue): string {
  if (secret) return `Secret ${secret.name}/${secret.key}`;
  return label === undefined ? `node ${node}` : `label ${label}`;
}

/** Names one value that a key of a Secret has had. */
export const secretId = ({ name, key, version }: SecretReference): string => `${name}/${key}@${version}`;
