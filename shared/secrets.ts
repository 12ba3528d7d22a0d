/** Guesses at what is secret, for everything that mcfg prints, logs or stores. It errs towards hiding. */
import type { DiskEntry } from './disk/model.js';
import { holdsSecrets } from './known-files/lookup.js';

const HIDDEN = '(hidden)';
const READABLE_BY_OTHERS = 0o004;

const SECRET_WORDS =
  'passw(?:or)?d|passphrase|secret|token|psk|(?:api|access|private|secret|auth)[-_]?key|client-key-data';

/** For kernel arguments only: in a file, short names such as `pass` or `sig` are too common to mean a secret. */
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

/** Sizes, lists of CPUs and switches, and the arguments whose values are well known to be words. */
const HARMLESS_ARGUMENT =
  /^[^=]*(?:=(?:[\d,-]+[KMG]?|on|off|yes|no|true|false|auto|none|all|force|pt|never|always|enable|disable|[YN]))?$|^(?:console|crashkernel|isolcpus|mitigations|tsc|idle|intel_pstate|cgroup_no_v1|(?:module_|modprobe\.|rd\.driver\.)blacklist)=/;

/** For output that is posted: a kernel argument keeps its value only where that is known to be no secret. */
export function redactArgument(argument: string): string {
  return HARMLESS_ARGUMENT.test(argument) ? redact(argument) : redact(argument).replace(/=.*/s, `=${HIDDEN}`);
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
  // The same with a space, as FRR, keepalived and .netrc have it, or as a flag. A comment is more likely prose.
  /^[^#\n]{0,256}?(?:(?<![\w./-])(?:password|passphrase|secret|psk|auth_pass|\w{2}community6?)|--(?:[a-z]+-)?(?:password|token|secret|api-?key|activationkey|creds))[ \t]{1,40}["']?[^\s"'$-]/im,
  // Commands that take a password in another way.
  /\bchpasswd\b|\bpasswd\b.{0,64}--stdin|\b(?:login|sshpass|mysql)\b.{0,256}? -p ?["']?[^\s"'$]|\bipmitool\b.{0,256}? -P /,
  /\bcurl\b.{0,256}? (?:-[a-zA-Z]{0,8}[uU] ?|--(?:proxy-)?user[ =])["']?[^\s:]{1,256}:[^\s$]|\bAuthorization\b.{1,8}Basic /,
];

/** Whether the path alone says that a file is a key or a credential. */
export function hasSecretName(path: string): boolean {
  return SECRET_PATHS.some((pattern) => pattern.test(path));
}

/** Such a file is hidden whole, since its secret may span lines. */
export function isSecretFile(entry: DiskEntry | undefined): boolean {
  if (entry?.kind !== 'file' || entry.contents.length === 0) return false;
  if ((entry.mode & READABLE_BY_OTHERS) === 0 || hasSecretName(entry.path)) return true;
  if (holdsSecrets(entry.path) === 'always') return true;
  const text = entry.contents.toString('latin1');
  return SECRET_CONTENTS.some((pattern) => text.search(pattern) >= 0);
}
