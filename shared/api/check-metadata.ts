/** Kubernetes' rules for names, labels and annotations, from k8s.io/apimachinery/pkg/api/validation. */
import { Place, quote } from '../ignition/findings.js';
import type { LabelSelector, ObjectMeta, OwnerReference } from './kubernetes.js';

const MAX_ANNOTATION_BYTES = 256 * 1024;
const WORD = 'at most 63 letters, digits, dashes, underscores and dots, with a letter or digit at each end';

const isSubdomain = (text: string): boolean =>
  text.length <= 253 && text.split('.').every((label) => /^[a-z\d](?:[-a-z\d]*[a-z\d])?$/.test(label));

const isWord = (text: string): boolean => /^[A-Za-z\d](?:[-\w.]{0,61}[A-Za-z\d])?$/.test(text);

function isQualifiedName(text: string): boolean {
  const slash = text.indexOf('/');
  return (slash < 0 || isSubdomain(text.slice(0, slash))) && isWord(text.slice(slash + 1));
}

function checkKey(key: string, what: string, place: Place): void {
  if (isQualifiedName(key)) return;
  const hint = `write ${WORD}, optionally after a lower-case domain and a slash`;
  place.error('invalid-name', `${quote(key)} cannot be the name of ${what}`, hint);
}

function checkLabel(key: string, values: string[], place: Place): void {
  checkKey(key, 'a label', place);
  for (const value of values.filter((each) => each && !isWord(each))) {
    place.error('invalid-name', `${quote(value)} cannot be a label's value`, `write ${WORD}`);
  }
}

const SELECTOR_FIELDS: Record<string, string[]> = {
  MachineConfigPool: ['machineConfigSelector', 'nodeSelector'],
  PodDisruptionBudget: ['selector'],
};

/** The server refuses a budget's selector that names a label which cannot exist. It stores a pool's, which never matches. */
export function checkSelectors(kind: string, spec: Record<string, unknown>, place: Place): void {
  const isPool = kind === 'MachineConfigPool';
  const fields = SELECTOR_FIELDS[kind] ?? [];
  const asWarnings = Place.root((finding) =>
    place.report({ ...finding, severity: 'warning', code: 'impossible-label' }),
  );
  for (const field of fields) {
    const { matchLabels = {}, matchExpressions = [] } = (spec[field] ?? {}) as LabelSelector;
    const at = (isPool ? asWarnings : place).at(field);
    for (const [key, value] of Object.entries(matchLabels)) checkLabel(key, [value], at.at('matchLabels').at(key));
    for (const [index, { key, values = [] }] of matchExpressions.entries())
      checkLabel(key, values, at.at('matchExpressions').at(index));
  }
}

export function checkMetadata(metadata: ObjectMeta & { finalizers?: string[] }, place: Place): void {
  const { name, labels = {}, annotations = {}, ownerReferences = [], finalizers = [] } = metadata;
  if (name && !isSubdomain(name)) {
    const hint = 'write at most 253 lower-case letters, digits, dashes and dots, with a letter or digit at each end';
    place.at('name').error('invalid-name', `${quote(name)} cannot be the name of a Kubernetes object`, hint);
  }
  for (const [key, value] of Object.entries(labels)) checkLabel(key, [value], place.at('labels').at(key));
  let bytes = 0;
  for (const [key, value] of Object.entries(annotations)) {
    checkKey(key.toLowerCase(), 'an annotation', place.at('annotations').at(key));
    bytes += Buffer.byteLength(key) + Buffer.byteLength(value);
  }
  if (bytes > MAX_ANNOTATION_BYTES) {
    const message = `the annotations hold ${bytes} bytes, and Kubernetes takes ${MAX_ANNOTATION_BYTES}`;
    place.at('annotations').error('invalid-value', message, 'shorten them');
  }
  for (const [index, key] of finalizers.entries()) checkKey(key, 'a finalizer', place.at('finalizers').at(index));
  checkOwners(ownerReferences, place.at('ownerReferences'));
}

function checkOwners(owners: OwnerReference[], list: Place): void {
  for (const [index, owner] of owners.entries()) {
    for (const field of (['kind', 'name', 'uid'] as const).filter((each) => !owner[each])) {
      list.at(index).at(field).error('invalid-value', 'must not be empty');
    }
    if (/^(?:[^/]*\/)?[^/]+$/.test(owner.apiVersion ?? '')) continue;
    list.at(index).at('apiVersion').error('invalid-value', 'must be a version, or a group and a version');
  }
  // The server drops exact repeats first.
  const controllers = new Set(owners.filter(({ controller }) => controller).map((owner) => JSON.stringify(owner)));
  if (controllers.size > 1) list.error('invalid-value', 'only one owner can be the controller');
}
