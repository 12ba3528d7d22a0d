/** The files that the Image, the mirror sets and the image policies become together, and what is surprising in them. */
import type { JsonObject } from '../../ignition/types.js';
import { isSearchRegistry, REGISTRIES_CONF } from '../../known-files/runtime.js';
import { list, object, readSpec, TEXT, UNUSED } from '../fields.js';
import type { Files } from '../files.js';
import type { Report } from '../report.js';
import { editRegistries, mirrorsFor, type Registry, SEARCH_CONF, writeRegistriesConf } from './conf.js';
import { combineRules, type MirrorRule, readMirrorRules, SCOPE_FORM } from './mirrors.js';
import { type Access, NAMESPACE_POLICIES, POLICY_JSON, policyFiles, readSignatureRules } from './policy.js';
import { isInside, isScope, isWildcard, repositoryOf, scopesAround } from './scopes.js';

const SOURCES = 'spec.registrySources';
const LISTS = [
  'insecureRegistries',
  'blockedRegistries',
  'allowedRegistries',
  'containerRuntimeSearchRegistries',
] as const;
type Lists = Partial<Record<(typeof LISTS)[number], string[]>>;

const IMAGE_SPEC = object({
  registrySources: object(Object.fromEntries(LISTS.map((name) => [name, list(TEXT)]))),
  additionalTrustedCA: UNUSED,
  allowedRegistriesForImport: UNUSED,
  externalRegistryHostnames: UNUSED,
  imageStreamImportMode: UNUSED,
});

export interface RegistryObjects {
  image?: Report;
  mirrorSets: Report[];
  policies: Report[];
  /** The repository of the cluster's release, which nodes must be able to pull. */
  release?: string;
}

/** What the objects ask for, in any pool. */
export interface RegistryRules {
  /** Unset if registries.conf stays the base's. */
  conf?: { mirrors: MirrorRule[]; blocked: string[]; insecure: string[] };
  access: Access;
  search?: string[];
}

function readLists(image: Report): Lists {
  const lists = readSpec<{ registrySources?: Lists }>(IMAGE_SPEC, image).registrySources ?? {};
  for (const name of LISTS) {
    lists[name]?.forEach((scope, index) => {
      const field = `${SOURCES}.${name}[${index}]`;
      if (scope === '' || (scope.includes('*') && !isScope(scope)))
        image.refuse('bad-scope', field, `must be ${SCOPE_FORM}`);
      else if (name === 'containerRuntimeSearchRegistries' && !isSearchRegistry(scope))
        image.refuse('bad-scope', field, 'must be host[:port], or the container runtime refuses the whole file');
      // policy.json honours a tag or a digest, and registries.conf does not.
      else if (!isScope(name === 'insecureRegistries' ? scope : repositoryOf(scope)))
        image.warn('bad-scope', field, `may match nothing, since it is not ${SCOPE_FORM}`);
    });
  }
  return lists;
}

/** The Image's lists, less the blocks that would stop pulls of the release. `unreachable` is for registries.conf. */
function spareRelease(
  image: Report,
  lists: Lists,
  mirrors: MirrorRule[],
  release: string | undefined,
): { unreachable: string[]; blocked: string[]; allowed: string[] } {
  const { blockedRegistries: asked = [], allowedRegistries = [], insecureRegistries = [] } = lists;
  const field = `${SOURCES}.blockedRegistries`;
  if (!release && asked.length > 0) {
    const message = 'blockedRegistries depends on the repository of the release, which the input does not name';
    const hint = 'add the ClusterVersion, or a ControllerConfig with spec.releaseImage';
    image.stop('Unknown', 'missing-object', message, hint);
  }
  const covering = asked.filter((scope) => release && isInside(release, scope));
  const digestMirrors = mirrors.filter(({ pull }) => pull === 'digest-only');
  const byDigest = covering.length > 0 ? editRegistries({}, digestMirrors, asked, insecureRegistries) : [];
  refuseWildcardParents(byDigest);
  const isMirrored = mirrorsFor(byDigest, release ?? '').some(
    ({ location }) => !asked.some((scope) => isInside(location, scope)),
  );
  for (const scope of isMirrored ? [] : covering) {
    const message = `${scope} is not blocked, since nodes pull the release ${release} from it`;
    image.warn('release-not-blocked', field, message, 'give the release a digest mirror that is not blocked');
  }
  const unreachable = isMirrored ? asked : asked.filter((scope) => !covering.includes(scope));
  const blocked = unreachable.filter((scope) => scope !== release);
  const allowed = [...(isMirrored && release ? covering.map(() => release) : []), ...allowedRegistries];

  if (blocked.length > 0 && allowed.length > 0 && (allowed.length > 1 || allowed[0] !== release)) {
    const message =
      allowedRegistries.length > 0 ? 'cannot be set beside allowedRegistries' : 'has two scopes that hold the release';
    image.refuse('allowed-and-blocked', field, message, 'remove one of them');
  } else if (blocked.length === 0 && allowed.length > 0 && allowedRegistries.length === 0) {
    const message = 'blocks only the mirrored release, which makes policy.json reject every other registry';
    const hint = 'use mirrorSourcePolicy: NeverContactSource in the mirror set instead';
    image.warn('rejects-every-registry', field, message, hint);
  }
  if (release && allowed.length > 0 && !allowed.some((scope) => isInside(release, scope))) {
    const message = `lacks ${release}, so nodes cannot pull the cluster's own images`;
    image.warn('release-not-allowed', `${SOURCES}.allowedRegistries`, message, 'add it');
  }
  return { unreachable, blocked, allowed };
}

function refuseWildcardParents(registries: Registry[]): void {
  for (const { scope, inherits } of registries) {
    if (!inherits || !isWildcard(inherits.source)) continue;
    const message = `${scope} is blocked or insecure, and cannot take the mirrors of a wildcard`;
    inherits.report.refuse('wildcard-mirrors', `${inherits.field}.source`, message, `give ${scope} mirrors of its own`);
  }
}

/** A pull uses only the most specific entry, which people rarely expect. */
function reportNesting(registries: Registry[], mirrors: MirrorRule[], { allowed, blocked }: Access): void {
  // A disconnected cluster has thousands of sources, too many to compare each with each.
  const nested = new Map(mirrors.map(({ source }): [string, Registry[]] => [source, []]));
  for (const registry of registries)
    for (const outer of scopesAround(registry.scope)) nested.get(outer)?.push(registry);
  for (const { source, pull, neverContact, report, field } of mirrors) {
    if (blocked.some((scope) => isInside(source, scope)) && !allowed.includes(source)) {
      const message = `${source} is in blockedRegistries, so policy.json rejects its images even from a mirror`;
      report.warn('mirror-rejected', field, message, 'unblock it, and set mirrorSourcePolicy: NeverContactSource');
    }
    for (const inner of nested.get(source) ?? []) {
      if (neverContact && !inner.blocked) {
        const message = `NeverContactSource does not reach ${inner.scope}, which has an entry of its own`;
        report.warn('source-not-blocked', field, message);
      }
      const outer = inner.inherits?.source;
      if (outer && outer !== source && isInside(source, outer)) {
        const message = `${inner.scope} takes the mirrors of ${outer}, not those of the nearer ${source}`;
        report.warn('mirrors-hidden', field, message, `give ${inner.scope} mirrors of its own`);
      } else if (!inner.mirrors.some((mirror) => mirror.pull === pull)) {
        const message = `pulls by ${pull.replace('-only', '')} from ${inner.scope} do not use these mirrors, since it has mirrors of the other kind`;
        report.warn('mirrors-hidden', field, message, `give ${inner.scope} mirrors of both kinds`);
      }
    }
  }
}

function checkSignatures({ allowed, blocked, signatures }: Access): void {
  for (const { scope, namespace, report, field } of signatures) {
    const isIn = (outer: string): boolean => isInside(scope, outer);
    if (blocked.some(isIn)) report.refuse('scope-not-allowed', field, `${scope} is in blockedRegistries of the Image`);
    else if (allowed.length > 0 && !allowed.some(isIn))
      report.refuse('scope-not-allowed', field, `${scope} is not in allowedRegistries of the Image`);
    report.sets(namespace ? `${NAMESPACE_POLICIES}/${namespace}.json` : POLICY_JSON, scope, field);
  }
}

function recordOrigins(image: Report, { conf, access, search }: RegistryRules): void {
  for (const scope of conf?.insecure ?? [])
    image.sets(REGISTRIES_CONF, `${scope} insecure`, `${SOURCES}.insecureRegistries`);
  for (const scope of conf?.blocked ?? [])
    image.sets(REGISTRIES_CONF, `${scope} blocked`, `${SOURCES}.blockedRegistries`);
  for (const scope of access.blocked) image.sets(POLICY_JSON, scope, `${SOURCES}.blockedRegistries`);
  for (const scope of access.allowed) image.sets(POLICY_JSON, scope, `${SOURCES}.allowedRegistries`);
  if (search) image.sets(SEARCH_CONF, undefined, `${SOURCES}.containerRuntimeSearchRegistries`);
}

export function readRegistryRules({ image, mirrorSets, policies, release }: RegistryObjects): RegistryRules {
  const lists = image ? readLists(image) : {};
  const entries = readMirrorRules(mirrorSets);
  const mirrors = combineRules(entries);
  const { unreachable = [], blocked = [], allowed = [] } = image ? spareRelease(image, lists, mirrors, release) : {};
  const insecure = lists.insecureRegistries;
  const hasConf = mirrorSets.length > 0 || insecure !== undefined || unreachable.length > 0;
  const rules: RegistryRules = {
    conf: hasConf ? { mirrors, blocked: unreachable, insecure: insecure ?? [] } : undefined,
    access: { allowed, blocked, signatures: readSignatureRules(policies) },
    search: lists.containerRuntimeSearchRegistries,
  };
  const registries = editRegistries({}, mirrors, unreachable, insecure ?? []);
  refuseWildcardParents(registries);
  reportNesting(registries, mirrors, rules.access);
  checkSignatures(rules.access);
  if (image) recordOrigins(image, rules);
  for (const { source, mirrors: locations, neverContact, report, field } of entries) {
    for (const location of locations) report.sets(REGISTRIES_CONF, `${source} mirror ${location}`, `${field}.mirrors`);
    if (neverContact) report.sets(REGISTRIES_CONF, `${source} blocked`, `${field}.mirrorSourcePolicy`);
  }
  return rules;
}

/** `baseOf` is asked only for the files that change. Undefined if it lacks one. */
export function registryFiles(
  { conf, access, search }: RegistryRules,
  baseOf: (path: string) => JsonObject | undefined,
): Files | undefined {
  const files: Files = {};
  let registries: Registry[] = [];
  if (conf) {
    const base = baseOf(REGISTRIES_CONF);
    if (!base) return undefined;
    registries = editRegistries(base, conf.mirrors, conf.blocked, conf.insecure);
    files[REGISTRIES_CONF] = writeRegistriesConf(base, registries);
  }
  if (Object.values(access).some((each) => each.length > 0)) {
    const base = baseOf(POLICY_JSON);
    if (!base) return undefined;
    Object.assign(files, policyFiles(base, access, registries));
  }
  if (search) files[SEARCH_CONF] = writeRegistriesConf({ 'unqualified-search-registries': search }, []);
  return files;
}
