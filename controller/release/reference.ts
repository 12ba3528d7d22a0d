/** An image's name, and the credentials and mirrors that go with it. */
import type { Secret } from '../../shared/api/kubernetes.js';
import { parseToml } from '../../shared/generators/files.js';
import { mirrorsFor, registryFor } from '../../shared/generators/registries/conf.js';
import { isInside, isLocation, repositoryOf } from '../../shared/generators/registries/scopes.js';
import { dig, parseJson } from '../../shared/ignition/json.js';
import { readRegistries } from '../../shared/known-files/runtime.js';

export const DIGEST = /^(?:sha256:[\da-f]{64}|sha512:[\da-f]{128})$/;

export interface ImageReference {
  /** With its host. */
  repository: string;
  /** A digest, or else a tag. */
  reference: string;
}

export function parseImage(image: string): ImageReference {
  const repository = repositoryOf(image);
  const [, tag = 'latest', digest] = /^(?::([^@]*))?(?:@(.*))?$/.exec(image.slice(repository.length)) ?? [];
  const hasHost = /^(?:localhost|[^/]*[.:][^/]*)\//.test(repository);
  const hasReference = digest === undefined ? /^\w[\w.-]{0,127}$/.test(tag) : DIGEST.test(digest);
  if (hasHost && isLocation(repository) && hasReference) return { repository, reference: digest ?? tag };
  throw new Error('it is not of the form host/path@sha256:… or host/path:tag');
}

/** The repositories that a node would try, in its order. `registriesConf` is the text of that file. */
export function placesOf({ repository, reference }: ImageReference, registriesConf = ''): string[] {
  const registries = readRegistries(parseToml(registriesConf) ?? {});
  const entry = registryFor(registries, repository);
  const isByDigest = DIGEST.test(reference);
  const mirrors = mirrorsFor(registries, repository).filter(({ pull }) =>
    isByDigest ? pull !== 'tag-only' : pull !== 'digest-only' && !entry?.digestOnly,
  );
  const source = entry?.location ? entry.location + repository.slice(entry.scope.length) : repository;
  const usable = mirrors
    .map(({ location }) => location)
    .filter((location) => isLocation(location) && location.includes('/'));
  return [...new Set([...usable, ...(entry?.blocked ? [] : [source])])];
}

export interface Credentials {
  /** `user:password` in base64. */
  basic?: string;
  /** An OAuth2 refresh token, as `az acr login` writes. */
  identityToken?: string;
}

/** From the most specific entry of a pull secret, as containers-auth.json(5) has it. */
export function credentialsFor(secret: Secret | undefined, repository: string): Credentials {
  const auths = dig(parseJson(Buffer.from(secret?.data?.['.dockerconfigjson'] ?? '', 'base64').toString()), 'auths');
  // Docker writes a URL, whose path means nothing.
  const scopeOf = (key: string): string =>
    key
      .replace(/^https?:\/\/([^/]*).*/, '$1')
      .replace(/^(?:index|registry-1)\.docker\.io$/, 'docker.io')
      .replace(/\/$/, '');
  const [best] = Object.entries<unknown>(Object(auths))
    .filter(([key]) => isInside(repository, scopeOf(key)))
    .sort(([a], [b]) => scopeOf(b).length - scopeOf(a).length);
  const { auth, username, password, identitytoken } = Object(best?.[1]);
  const pair =
    typeof auth === 'string' && auth ? Buffer.from(auth, 'base64') : username && `${username}:${password ?? ''}`;
  return { basic: pair ? Buffer.from(pair).toString('base64') : undefined, identityToken: identitytoken || undefined };
}
