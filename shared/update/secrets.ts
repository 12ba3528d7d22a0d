/** Guesses at what is secret. It errs towards hiding, as a plan is often pasted into a pull request. */
import type { DiskEntry } from '../disk/model.js';

const READABLE_BY_OTHERS = 0o004;

const SECRET_PATHS = [
  /\/(?:kubelet|\.docker)\/config\.json$/,
  /\/(?:auth\.json|\.dockercfg|\.netrc|g?shadow-?|credentials|id_[a-z0-9]+)$/,
  /(?:\.(?:key|keys|keytab|p12|pfx|jks|psk)|_key)$/,
  /(?:secret|token|passw(?:or)?d|kubeconfig)[^/]*$/i,
];

const SECRET_WORDS =
  'passw(?:or)?d|passphrase|secret|token|psk|(?:api|access|private|secret|auth)[-_]?key|client-key-data';

const SECRET_TEXT = [
  /PRIVATE KEY(?: BLOCK)?-----/,
  /"auths?"\s*:/,
  // A crypt(3) hash, a password in a URL, a bearer token.
  /\$(?:[156y]|2[aby]|gy|apr1|argon2id?)\$[\w./$=,+]{8}/,
  /:\/\/[^\s/:@]{0,256}:[^\s/@]{1,256}@/,
  /\bBearer [\w.~+/-]{8}/,
  // An assignment of something other than a variable or a switch.
  new RegExp(`(?:${SECRET_WORDS})["']?[ \\t]{0,40}[=:][ \\t]{0,40}["']?(?!(?:true|false|yes|no)\\b)[^\\s"'$]`, 'i'),
];

export function looksSecret(text: string): boolean {
  return SECRET_TEXT.some((pattern) => pattern.test(text));
}

export function isSecretFile(entry: DiskEntry | undefined): boolean {
  if (entry?.kind !== 'file' || entry.contents.length === 0) return false;
  return (
    (entry.mode & READABLE_BY_OTHERS) === 0 ||
    SECRET_PATHS.some((pattern) => pattern.test(entry.path)) ||
    looksSecret(entry.contents.toString('latin1'))
  );
}
