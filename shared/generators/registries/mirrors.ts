/** The three kinds of mirror set, read and combined into one list of mirrors for each source. */

import { groupBy } from '../../lists.js';
import { compareText } from '../../order.js';
import { list, object, oneOf, readSpec, TEXT } from '../fields.js';
import type { Report } from '../report.js';
import { isLocation, isScope } from './scopes.js';

export type Pull = 'digest-only' | 'tag-only';

export const MIRROR_KINDS: Record<string, { field: string; pull: Pull }> = {
  ImageDigestMirrorSet: { field: 'imageDigestMirrors', pull: 'digest-only' },
  ImageContentSourcePolicy: { field: 'repositoryDigestMirrors', pull: 'digest-only' },
  ImageTagMirrorSet: { field: 'imageTagMirrors', pull: 'tag-only' },
};

/** One entry of a mirror set or, once combined, all those of one source and way to pull. */
export interface MirrorRule {
  source: string;
  mirrors: string[];
  pull: Pull;
  neverContact: boolean;
  report: Report;
  field: string;
}

const ENTRY = { source: TEXT, mirrors: list(TEXT) };
const POLICY = { mirrorSourcePolicy: oneOf('NeverContactSource', 'AllowContactingSource') };
export const SCOPE_FORM = 'host[:port][/path] or *.domain, with no scheme, tag, digest or final slash';

function readRules(report: Report): MirrorRule[] {
  const { kind = '' } = report.object;
  const { field: name = '', pull = 'digest-only' } = MIRROR_KINDS[kind] ?? {};
  const table = object({ [name]: list(object(kind === 'ImageContentSourcePolicy' ? ENTRY : { ...ENTRY, ...POLICY })) });
  type Entry = { source?: string; mirrors?: string[]; mirrorSourcePolicy?: string };
  const spec = readSpec<Record<string, Entry[]>>(table, report);
  return (spec[name] ?? []).map(({ source = '', mirrors = [], mirrorSourcePolicy }, index) => {
    const [field, neverContact] = [`spec.${name}[${index}]`, mirrorSourcePolicy === 'NeverContactSource'];
    if (!isScope(source)) report.refuse('bad-scope', `${field}.source`, `must be ${SCOPE_FORM}`);
    mirrors.forEach((mirror, at) => {
      const path = `${field}.mirrors[${at}]`;
      if (!isLocation(mirror)) report.refuse('bad-scope', path, `must be ${SCOPE_FORM.replace(' or *.domain', '')}`);
      if (neverContact && mirror === source)
        report.refuse('source-policy', path, 'is the source, which NeverContactSource rules out');
    });
    if (neverContact && mirrors.length === 0) {
      const message = `has no mirrors, so it is ignored and ${source} is not blocked`;
      report.warn('source-not-blocked', field, message, 'use blockedRegistries of the Image');
    }
    return { source, mirrors, pull, neverContact, report, field };
  });
}

export function readMirrorRules(reports: Report[]): MirrorRule[] {
  const rules = reports.flatMap(readRules);
  const firstOf = new Map<string, MirrorRule>();
  for (const rule of rules) {
    const first = firstOf.get(rule.source) ?? rule;
    firstOf.set(rule.source, first);
    if (first.neverContact === rule.neverContact) continue;
    const message = `${rule.source} has another mirrorSourcePolicy in ${first.report.label}`;
    rule.report.refuse('source-policy', rule.field, message, 'give both the same; none means AllowContactingSource');
  }
  return rules;
}

/** An order that agrees with every list. Names decide where the lists do not, or contradict each other. */
function orderMirrors(source: string, lists: string[][]): { order: string[]; isContradictory: boolean } {
  const waitsFor = new Map<string, Set<string>>();
  for (const mirrors of lists) {
    const names = mirrors.includes(source) ? mirrors : [...mirrors, source];
    names.forEach((name, index) => {
      const before = waitsFor.get(name) ?? new Set();
      waitsFor.set(name, index > 0 ? before.add(names[index - 1] ?? '') : before);
    });
  }
  const remaining = new Set([...waitsFor.keys()].sort());
  const order: string[] = [];
  let isContradictory = false;
  for (let next = 0; remaining.size > 0; next++) {
    const free = [...remaining].filter((name) => waitsFor.get(name)?.size === 0);
    const isStuck = free.length === 0 && next === order.length;
    isContradictory ||= isStuck;
    for (const name of isStuck ? [...remaining].slice(0, 1) : free) {
      order.push(name);
      remaining.delete(name);
    }
    for (const name of remaining) waitsFor.get(name)?.delete(order[next] ?? '');
  }
  return { order: order.at(-1) === source ? order.slice(0, -1) : order, isContradictory };
}

/** Digest sources in order of name, then tag sources. */
export function combineRules(rules: MirrorRule[]): MirrorRule[] {
  const useful = rules.filter(({ source, mirrors }) => mirrors.some((mirror) => mirror !== source));
  return [...groupBy(useful.reverse(), ({ pull, source }) => `${pull} ${source}`)]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, group]) => {
      const [latest] = group;
      const lists = group.map(({ mirrors }) => mirrors);
      const { order, isContradictory } = orderMirrors(latest.source, lists);
      if (isContradictory) {
        const message = `the lists of mirrors for ${latest.source} contradict each other, so the order is ${order.join(', ')}`;
        const hint = 'list them in the same order everywhere';
        latest.report.warn('mirror-order', `${latest.field}.mirrors`, message, hint);
      }
      return { ...latest, mirrors: order };
    });
}
