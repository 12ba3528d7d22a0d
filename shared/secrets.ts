/** Guesses at what is secret, for everything that mcfg prints, logs or stores. It errs towards hiding. */
import type { DiskEntry } from './disk/model.js';

const HIDDEN = '(hidden)';
const READABLE_BY_OTHERS = 0o004;

const SECRET_WORDS =
  'passw(?:or)?d|passphrase|secret|token|psk|(?:api|access|private|secret|auth)[-_]?key|client-key-data';

/** In an argument, a name says more than in a file, where `pass` or `sig` may be anything. */
const SECRET_NAME = String.raw`(?:(?:${SECRET_WORDS}|credential|signature)s?(?:[-_.](?:hash|binary|data|b64|base64|in|\d))?|(?<!by)pass|pwd?|[?&]sig|random[-_]seed|config\.data|[-_.]key(?!=\/))`;

/** A colon assigns only inside an argument's value, so that a message such as `passwd: unknown key` stays whole. */
const ASSIGNMENT = String.raw`${SECRET_NAME}(?:=|(?<==\S{1,256})\\?["']?:)(?!(?:true|false|yes|no)(?![^\s"]))`;

// In each pattern, the first group is what comes before the secret. Every repeat that can fail is bounded, so that the
// time stays linear.
const ASSIGNED_SECRETS = [
  // GRUB moves the quotes of a="b c" to around the whole argument, and a message may quote an argument too.
  new RegExp(String.raw`((?<![^\s[=\\])"[^\s"]{0,256}?${ASSIGNMENT})(?!\(hidden\))(?:\\.|[^"\\\n])+`, 'gi'),
  new RegExp(String.raw`(${ASSIGNMENT})(?!\(hidden\))(?:"[^"\n]*"?|\S)+`, 'gi'),
  /(=data:)\S+/g,
];

const CREDENTIALS = [
  // The password in a URL. An image's port, tag and digest look much the same.
  /(:\/\/[^\s/:@[]{0,256}:)(?!\d{1,5}\/)\S{1,1024}(?=@(?!sha256:))/g,
  /(https?:\/\/)[\w.~-]{16,256}(?=@)/g,
  // dracut's iscsi:USER:PASSWORD[:USER:PASSWORD]@SERVER, and USER:PASSWORD@HOST with no scheme.
  /(iscsi:[^\s:@]{0,256}:)\S{1,1024}(?=@)/gi,
  /((?<![^\s="'[])(?!iscsi:|mailto:)[\w.-]{1,64}:)[^\s/]{1,1024}(?=@(?!sha256:)(?:[a-z[]|\d{1,3}\.\d{1,3}\.))/gi,
  // A crypt(3) hash.
  /(\$(?:[156y]|2[aby]|gy|apr1|argon2id?)\$)[\w./$=,+]{8,}/g,
  /(\bBearer )[\w.~+/=-]{8,}/g,
];

/** The text with each likely secret replaced, and the rest kept: `netroot=iscsi:user:(hidden)@server`. */
export function redact(text: string): string {
  return [...ASSIGNED_SECRETS, ...CREDENTIALS].reduce((rest, pattern) => rest.replace(pattern, `$1${HIDDEN}`), text);
}

/** A copy of JSON data with every string redacted. */
export function redactAll<T>(data: T): T {
  return JSON.parse(JSON.stringify(data, (_, value) => (typeof value === 'string' ? redact(value) : value)));
}

const SECRET_PATHS = [
  /\/(?:kubelet|\.docker)\/config\.json$/,
  /\/(?:auth\.json|\.dockercfg|\.netrc|g?shadow-?|credentials|id_[a-z0-9]+)$/,
  /(?:\.(?:key|keys|keytab|p12|pfx|jks|psk)|_key)$/,
  /(?:secret|token|passw(?:or)?d|kubeconfig)[^/]*$/i,
];

const SECRET_CONTENTS = [
  ...CREDENTIALS,
  /PRIVATE KEY(?: BLOCK)?-----/,
  /"auths?"\s*:/,
  // An assignment of something other than a variable or a switch.
  new RegExp(`(?:${SECRET_WORDS})["']?[ \\t]{0,40}[=:][ \\t]{0,40}["']?(?!(?:true|false|yes|no)\\b)[^\\s"'$]`, 'i'),
];

/** Such a file is hidden whole, since its secret may span lines. */
export function isSecretFile(entry: DiskEntry | undefined): boolean {
  if (entry?.kind !== 'file' || entry.contents.length === 0) return false;
  if ((entry.mode & READABLE_BY_OTHERS) === 0 || SECRET_PATHS.some((pattern) => pattern.test(entry.path))) return true;
  const text = entry.contents.toString('latin1');
  return SECRET_CONTENTS.some((pattern) => text.search(pattern) >= 0);
}
