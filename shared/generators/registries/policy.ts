/** policy.json, which says what may be pulled and who must have signed it, and the files that go with it. */

import { dig } from '../../ignition/json.js';
import type { JsonObject } from '../../ignition/types.js';
import { compareText } from '../../order.js';
import { list, object, oneOf, readSpec, TEXT } from '../fields.js';
import type { Files } from '../files.js';
import { goYaml } from '../go-values.js';
import type { Report } from '../report.js';
import { mirrorsFor, type Registry, registryFor } from './conf.js';
import { isInside, isScope, isWildcard, repositoryOf } from './scopes.js';

export const POLICY_JSON = '/etc/containers/policy.json';
export const SIGSTORE_YAML = '/etc/containers/registries.d/sigstore-registries.yaml';
export const NAMESPACE_POLICIES = '/etc/crio/policies';

const texts = (...names: string[]): Record<string, typeof TEXT> =>
  Object.fromEntries(names.map((name) => [name, TEXT]));

const SPEC = object({
  scopes: list(TEXT),
  policy: object({
    rootOfTrust: object({
      policyType: oneOf('PublicKey', 'FulcioCAWithRekor', 'PKI'),
      publicKey: object(texts('keyData', 'rekorKeyData')),
      fulcioCAWithRekor: object({
        ...texts('fulcioCAData', 'rekorKeyData'),
        fulcioSubject: object(texts('oidcIssuer', 'signedEmail')),
      }),
      pki: object({
        ...texts('caRootsData', 'caIntermediatesData'),
        pkiCertificateSubject: object(texts('email', 'hostname')),
      }),
    }),
    signedIdentity: object({
      matchPolicy: oneOf('MatchRepoDigestOrExact', 'MatchRepository', 'ExactRepository', 'RemapIdentity'),
      exactRepository: object(texts('repository')),
      remapIdentity: object(texts('prefix', 'signedPrefix')),
    }),
  }),
});

/** One scope of an image policy. */
export interface SignatureRule {
  scope: string;
  /** Unset for a ClusterImagePolicy. */
  namespace?: string;
  requirement: JsonObject;
  report: Report;
  field: string;
}

/** The requirement as containers-policy.json(5) has it, with its keys in the order of Go's struct. */
function requirementOf(policy: unknown, report: Report): JsonObject {
  const may = (path: string): string | undefined => {
    const value = dig(policy, ...path.split('.')) as string | undefined;
    if (!value || !path.endsWith('Data')) return value || undefined;
    const base64 = value.replace(/[\r\n]/g, '');
    if (Buffer.from(base64, 'base64').toString('base64') === base64) return base64;
    return report.refuse('wrong-type', `spec.policy.${path}`, 'must be base64');
  };
  const must = (path: string): string | undefined =>
    dig(policy, ...path.split('.')) ? may(path) : report.refuse('required', `spec.policy.${path}`, 'is required');
  const [key, fulcio, pki] = ['publicKey', 'fulcioCAWithRekor', 'pki'].map((name) => `rootOfTrust.${name}`);
  const roots: Record<string, () => JsonObject> = {
    PublicKey: () => ({ keyData: must(`${key}.keyData`), rekorPublicKeyData: may(`${key}.rekorKeyData`) }),
    FulcioCAWithRekor: () => ({
      fulcio: {
        caData: must(`${fulcio}.fulcioCAData`),
        oidcIssuer: must(`${fulcio}.fulcioSubject.oidcIssuer`),
        subjectEmail: must(`${fulcio}.fulcioSubject.signedEmail`),
      },
      rekorPublicKeyData: must(`${fulcio}.rekorKeyData`),
    }),
    PKI: () => {
      const subjectHostname = may(`${pki}.pkiCertificateSubject.hostname`);
      const subjectEmail = (subjectHostname ? may : must)(`${pki}.pkiCertificateSubject.email`);
      const caIntermediatesData = may(`${pki}.caIntermediatesData`);
      return { pki: { caRootsData: must(`${pki}.caRootsData`), caIntermediatesData, subjectEmail, subjectHostname } };
    },
  };
  const match = may('signedIdentity.matchPolicy') ?? 'MatchRepoDigestOrExact';
  const signedIdentity = {
    type: match.charAt(0).toLowerCase() + match.slice(1),
    ...(match === 'ExactRepository' && { dockerRepository: must('signedIdentity.exactRepository.repository') }),
    ...(match === 'RemapIdentity' && {
      prefix: must('signedIdentity.remapIdentity.prefix'),
      signedPrefix: must('signedIdentity.remapIdentity.signedPrefix'),
    }),
  };
  return { type: 'sigstoreSigned', ...roots[must('rootOfTrust.policyType') ?? '']?.(), signedIdentity };
}

function readRules(report: Report): SignatureRule[] {
  const { scopes = [], policy } = readSpec<{ scopes?: string[]; policy?: unknown }>(SPEC, report);
  const { kind, metadata } = report.object;
  const namespace = kind === 'ImagePolicy' ? (metadata.namespace ?? '') : undefined;
  if (namespace !== undefined && !/^[a-z\d-]{1,63}$/.test(namespace)) {
    report.refuse('required', 'metadata.namespace', 'must be the name of a namespace');
  }
  const requirement = requirementOf(policy, report);
  return scopes.map((scope, index) => {
    const field = `spec.scopes[${index}]`;
    if (/[^!-~]/.test(scope) || !isScope(repositoryOf(scope))) {
      report.refuse('bad-scope', field, 'must be a registry, a path in one, an image or *.domain, with no scheme');
    }
    return { scope, namespace, requirement, report, field };
  });
}

export function readSignatureRules(reports: Report[]): SignatureRule[] {
  const rules = reports.toSorted((a, b) => compareText(a.label, b.label)).flatMap(readRules);
  return rules.filter(({ scope, namespace, report, field }) => {
    const wider = namespace && rules.find((other) => !other.namespace && isInside(scope, other.scope));
    if (wider) report.warn('overridden', field, `is ignored, since ${wider.report.label} covers ${scope}`);
    return !wider;
  });
}

export interface Access {
  allowed: string[];
  blocked: string[];
  signatures: SignatureRule[];
}

const sorted = <T>(entries: Iterable<[string, T]>): Record<string, T> =>
  Object.fromEntries([...entries].sort(([a], [b]) => compareText(a, b)));

function policyJson(base: JsonObject, { allowed, blocked, signatures }: Access, namespace?: string): string {
  const [accept, reject] = [[{ type: 'insecureAcceptAnything' }], [{ type: 'reject' }]];
  const signedByAll = new Set(signatures.flatMap((rule) => (rule.namespace ? [] : rule.scope)));
  const scopes = new Map<string, unknown[]>([
    ...allowed.flatMap((scope) => (signedByAll.has(scope) ? [] : [[scope, accept] as const])),
    ...blocked.map((scope) => [scope, reject] as const),
  ]);
  for (const rule of signatures.filter((each) => !each.namespace || each.namespace === namespace)) {
    scopes.set(rule.scope, [...(scopes.get(rule.scope) ?? []), rule.requirement]);
  }
  const transports = new Map(
    Object.entries<object>(Object(base.transports)).map(([name, each]) => [name, Object.entries(Object(each))]),
  );
  if (scopes.size > 0) {
    const atomic = [...scopes].filter(([scope]) => scope.split('/').length <= 3);
    transports.set('docker', [...scopes]).set('atomic', atomic);
  }
  const fallback = blocked.length > 0 ? accept : allowed.length > 0 ? reject : base.default;
  const policy = { default: fallback, transports: sorted([...transports].map(([name, each]) => [name, sorted(each)])) };
  return JSON.stringify(policy, undefined, 2).replace(/[<>&]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`);
}

/** Signatures are looked for wherever a signed image may be pulled from. */
function sigstoreYaml(signatures: SignatureRule[], registries: Registry[]): string {
  const placesOf = (scope: string): string[] => {
    const repository = repositoryOf(scope);
    const own = registryFor(registries, repository)?.location && !isWildcard(scope) ? [repository] : [];
    return [...own, ...mirrorsFor(registries, repository).map(({ location }) => location)];
  };
  const places = signatures.flatMap(({ scope }) => {
    const nested = registries.filter((registry) => isInside(registry.scope, scope)).map((registry) => registry.scope);
    return [scope, ...[scope, ...nested].flatMap(placesOf)];
  });
  return goYaml({ docker: Object.fromEntries(places.map((place) => [place, { 'use-sigstore-attachments': true }])) });
}

export function policyFiles(base: JsonObject, access: Access, registries: Registry[]): Files {
  const files: Files = { [POLICY_JSON]: policyJson(base, access) };
  if (access.signatures.length > 0) files[SIGSTORE_YAML] = sigstoreYaml(access.signatures, registries);
  for (const namespace of new Set(access.signatures.flatMap((rule) => rule.namespace ?? []).sort())) {
    files[`${NAMESPACE_POLICIES}/${namespace}.json`] = policyJson(base, access, namespace);
  }
  return files;
}
