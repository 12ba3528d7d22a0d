import { isDeepStrictEqual } from 'node:util';
import type { MachineConfig } from '../api/machine-config.js';
import type { MachineConfigurationSpec } from '../api/machine-configuration.js';
import { type Diagnostic, isError } from '../diagnostic.js';
import { FORCE_FILE, simplifyPath } from '../disk/paths.js';
import { readDisk } from '../disk/read.js';
import { UserError } from '../errors.js';
import { quote } from '../ignition/findings.js';
import { parseIgnition } from '../ignition/parse.js';
import type { ParsedIgnition, Resource, Spec2File, Spec3File, User } from '../ignition/types.js';
import { checkFirstBootSections, withoutDefaults } from './first-boot.js';

type File = Spec2File | Spec3File;

function refusal(path: string, message: string, hint?: string): Diagnostic {
  return { severity: 'error', code: 'irreconcilable', path, message, hint };
}

function appendedSources(files: File[], path: string): (string | undefined)[] {
  const partsOf = ({ append, contents = {} }: File): Resource[] => (append === true ? [contents] : append || []);
  return files.flatMap((file) => (file.path === path ? partsOf(file) : [])).map(({ source }) => source);
}

function checkFiles(from: ParsedIgnition | undefined, to: ParsedIgnition): Diagnostic[] {
  const [oldFiles = [], files = []]: (File[] | undefined)[] = [from?.config.storage?.files, to.config.storage?.files];
  return files.flatMap(({ path, mode = 0, contents, append }, index) => {
    const at = (field: string): string => `spec.config.storage.files[${index}].${field}`;
    const found: Diagnostic[] = [];
    if (simplifyPath(path) === FORCE_FILE) {
      found.push(refusal(at('path'), `cannot create ${FORCE_FILE} via Ignition`, 'create it on the node, by hand'));
    }
    if (mode > 0o777) {
      found.push(refusal(at('mode'), `${path} has a setuid, setgid or sticky bit`, 'give a mode of at most 0777'));
    }
    if (contents?.source && !contents.source.toLowerCase().startsWith('data:')) {
      const message = `${path} has a remote source, which a running node does not fetch`;
      found.push(refusal(at('contents.source'), message, 'put the contents in a data: URL'));
    }
    // What was appended at install time may stay, so that it does not block every later update.
    if (withoutDefaults(append) && !isDeepStrictEqual(appendedSources(oldFiles, path), appendedSources(files, path))) {
      found.push(
        refusal(
          at('append'),
          `ignition file ${path} includes append`,
          'give the whole contents, or use a drop-in file',
        ),
      );
    }
    return found;
  });
}

/** A user's entries as one. Keys are a set. */
function foldUser(users: User[], name: string): Record<string, unknown> {
  const entries = users.filter((user) => user.name === name);
  const sshAuthorizedKeys = [...new Set(entries.flatMap((user) => user.sshAuthorizedKeys ?? []))].sort();
  return Object.assign({}, ...entries.map((user) => withoutDefaults(user)), { sshAuthorizedKeys });
}

/** A user's keys and password may change. Anything else may stay as it was installed, or be dropped from the config. */
function checkUsers(from: ParsedIgnition | undefined, to: ParsedIgnition): Diagnostic[] {
  const [oldUsers = [], users = []] = [from?.config.passwd?.users, to.config.passwd?.users];
  return users.flatMap(({ name, sshAuthorizedKeys, passwordHash, ...others }, index) => {
    const [before, after] = [foldUser(oldUsers, name), foldUser(users, name)];
    const at = `spec.config.passwd.users[${index}]`;
    const unsupported = 'ignition passwd user section contains unsupported changes';
    const hint = 'a running node changes only the sshAuthorizedKeys and passwordHash of a user that it has';
    // With neither, all that a new entry can ask for is that the user be created.
    if (name !== 'core' && !before.name && !sshAuthorizedKeys && !passwordHash) {
      return refusal(at, `${unsupported}: non-core user ${JSON.stringify(name)}`, hint);
    }
    return Object.keys(others)
      .filter((field) => after[field] !== undefined && !isDeepStrictEqual(before[field], after[field]))
      .map((field) => refusal(`${at}.${field}`, `${unsupported}: ${field} of ${quote(name)}`, hint));
  });
}

function checkReadable(config: MachineConfig): Diagnostic[] {
  try {
    readDisk({ ...config, metadata: { name: '' } });
    return [];
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return [refusal('spec', error.message, error.hint)];
  }
}

function checkIgnition(from: MachineConfig, to: MachineConfig, overrides: string[]): Diagnostic[] {
  if (!to.spec?.config)
    return [refusal('spec.config', 'there is no Ignition config', 'give at least ignition.version')];
  const { config: after, diagnostics } = parseIgnition(to.spec.config);
  if (!after) return diagnostics.filter(isError);
  // An old config that cannot be read must not trap a pool, so it counts as empty.
  const before = from.spec?.config ? parseIgnition(from.spec.config).config : undefined;
  const found = [
    ...checkUsers(before, after),
    ...checkFirstBootSections(before, after, overrides),
    ...checkFiles(before, after),
  ];
  return found.some(isError) ? found : [...found, ...checkReadable(to)];
}

/**
 * What stops a running node from going from one rendered config to the other (errors), and what will reach only new
 * nodes (warnings). Unlike upstream, directories and links may change.
 */
export function checkReconcilable(
  from: MachineConfig,
  to: MachineConfig,
  overrides?: MachineConfigurationSpec['irreconcilableValidationOverrides'],
): Diagnostic[] {
  const found = checkIgnition(from, to, overrides?.storage ?? []);
  if (Boolean(from.spec?.fips) !== Boolean(to.spec?.fips)) {
    found.push(
      refusal(
        'spec.fips',
        'detected change to FIPS flag; refusing to modify FIPS on a running cluster',
        'FIPS mode is chosen when a node is installed',
      ),
    );
  }
  return found.map((diagnostic) => ({ ...diagnostic, config: to.metadata.name }));
}
