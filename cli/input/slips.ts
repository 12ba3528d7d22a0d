/** Slips that would otherwise make an object, or a part of one, be ignored without a word. */
import { parseDuration } from '../../shared/api/duration.js';
import { GROUP } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import type { Diagnostic } from '../../shared/diagnostic.js';
import { formatPath, quote } from '../../shared/ignition/findings.js';
import { isObject } from '../../shared/ignition/json.js';
import type { JsonObject } from '../../shared/ignition/types.js';
import { KNOWN_KINDS, type KnownKind, UNEVALUATED_KINDS } from './kinds.js';

const TOP_KEYS = ['apiVersion', 'kind', 'metadata', 'spec', 'status'];
const METADATA_KEYS =
  `name generateName namespace labels annotations ownerReferences finalizers managedFields selfLink uid
  resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds`.split(/\s+/);

/** Whether the author clearly meant this kind, whatever the slip in its spelling or apiVersion. */
function resembles({ resource }: KnownKind, { apiVersion, kind }: JsonObject): boolean {
  if (!resource.kind.startsWith('MachineConfig') || String(kind).toLowerCase() !== resource.kind.toLowerCase())
    return false;
  const version = typeof apiVersion === 'string' ? apiVersion.normalize('NFKC') : '';
  return !version.includes('.') || /openshift|machineconfig/i.test(version);
}

/** For an object of a kind that mcfg does not read. What a dump holds is in force already, and was spelt by a server. */
export function checkOtherKind(object: JsonObject, isDump: boolean): Diagnostic[] {
  if (isDump) return [];
  const kind = String(object.kind);
  const meant = KNOWN_KINDS.find((known) => resembles(known, object))?.resource;
  if (meant) {
    const path = kind === meant.kind ? 'apiVersion' : 'kind';
    return [{ severity: 'error', code: 'unknown-kind', path, message: `must be ${meant[path]}` }];
  }
  if (UNEVALUATED_KINDS.has(kind)) {
    const message = `this ${kind} would change nodes, but is not evaluated`;
    return [
      { severity: 'warning', code: 'not-evaluated', message, hint: 'give the MachineConfig that is generated from it' },
    ];
  }
  if (typeof object.apiVersion !== 'string' || !object.apiVersion.startsWith(GROUP)) return [];
  return [
    {
      severity: 'warning',
      code: 'unknown-kind',
      path: 'kind',
      message: `mcfg does not read ${quote(kind)}`,
      hint: 'check its spelling',
    },
  ];
}

function unknownKeys(value: unknown, known: string[], ...parents: string[]): Diagnostic[] {
  return Object.keys(isObject(value) ? value : {})
    .filter((key) => !known.includes(key))
    .slice(0, 100)
    .map((key) => ({
      severity: 'warning',
      code: 'unknown-key',
      path: formatPath([...parents, key]),
      message: `unknown key ${quote(key)} is ignored`,
      hint: 'remove it, or check its spelling and indentation',
    }));
}

/** The keys around a spec. The renderer checks those inside a MachineConfig's. */
export function checkKeys(object: JsonObject, { resource, spec, unreadKeys }: KnownKind): Diagnostic[] {
  if (!resource.kind.startsWith('MachineConfig')) return [];
  return [
    ...unknownKeys(object, TOP_KEYS),
    ...unknownKeys(object.metadata, METADATA_KEYS, 'metadata'),
    ...(unreadKeys ? unknownKeys(object.spec, [...Object.keys(spec), ...unreadKeys], 'spec') : []),
  ];
}

const isNodeCount = (value: number | string): boolean => /^\d+%$/.test(String(value)) || Number.isInteger(value);
const isDuration = (value: number | string): boolean => parseDuration(String(value)) !== undefined;

/** Values that the rollout would take for their defaults. */
export function checkPoolValues({ spec: { maxUnavailable, rollout = {} } }: MachineConfigPool): Diagnostic[] {
  const check = (
    path: string,
    value: number | string | undefined,
    isValid: typeof isDuration,
    message: string,
  ): Diagnostic[] =>
    value === undefined || isValid(value)
      ? []
      : [{ severity: 'error', code: 'invalid-value', path: `spec.${path}`, message }];
  const count = 'must be a whole number without quotes, or a percentage such as "10%"';
  return [
    ...check('maxUnavailable', maxUnavailable, isNodeCount, count),
    ...(rollout.steps ?? []).flatMap((step, index) => check(`rollout.steps[${index}]`, step, isNodeCount, count)),
    ...(['settle', 'soak', 'healthTimeout'] as const).flatMap((field) =>
      check(`rollout.${field}`, rollout[field], isDuration, 'must be a duration, such as 90s or 1h30m'),
    ),
  ];
}
