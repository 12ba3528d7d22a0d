/** What upstream refuses although mcfg takes it. These checks are added to mcfg's own. */
import { isDeepStrictEqual } from 'node:util';
import type { MachineConfig } from '../api/machine-config.js';
import { FIRST_BOOT_SECTIONS, type MachineConfigurationSpec, overrideAdvice } from '../api/machine-configuration.js';
import type { Diagnostic } from '../diagnostic.js';
import { FORCE_FILE } from '../disk/paths.js';
import { Findings, type Place, quote } from '../ignition/findings.js';
import { parseIgnition } from '../ignition/parse.js';
import { cleanPath } from '../ignition/paths.js';
import { checkEach } from '../ignition/rules/context.js';
import { checkEachNode, pathOf } from '../ignition/rules/nodes.js';
import { nameOf } from '../ignition/rules/units.js';
import { overlayUnit } from '../ignition/spec2-repeats.js';
import { toSpec3 } from '../ignition/translate.js';
import type { JsonObject, ParsedIgnition, Spec2Config, Spec3Config, Unit } from '../ignition/types.js';
import { upstreamStampOf } from './operator.js';
import { newestSpec, releaseRefusals } from './releases.js';

/** Upstream names a config by passing its JSON through a YAML parser, which takes none of these. */
const UNHASHABLE = /[\x7f-\x84\x86-\x9f\ufffe\uffff]/;

function refuse(place: Place, what: string, hint?: string): void {
  place.error('upstream-refuses', `upstream refuses ${what}`, hint);
}

/** The limits of github.com/coreos/ign-converter, which upstream translates with. */
function refuseUntranslatable(config: Spec2Config, root: Place): void {
  const rewrite = 'rewrite the config in spec 3, with mcfg convert';
  checkEach(config.storage?.disks, root.at('storage').at('disks'), ({ partitions }, place) => {
    if (partitions) refuse(place.at('partitions'), 'partitions in spec 2', rewrite);
  });
  if ((config.ignition.config?.append?.length ?? 0) > 1) {
    refuse(root.at('ignition').at('config').at('append'), 'more than one config reference in spec 2', rewrite);
  }
  const links = new Set(config.storage?.links?.map(({ path }) => cleanPath(path)));
  const lengths = [...new Set([...links].map(({ length }) => length))];
  checkEachNode(config, root, (node, place) => {
    const path = cleanPath(node.path);
    const length = lengths.find((each) => each < path.length && links.has(path.slice(0, each)));
    if (length)
      refuse(place.at('path'), `a spec 2 path that starts like the link ${quote(path.slice(0, length))}`, rewrite);
  });
}

function refuseUnreadable(parsed: ParsedIgnition, root: Place, release?: string): void {
  const newest = parsed.major === 2 ? '2.2.0' : newestSpec(release);
  if (parsed.version > newest) {
    refuse(
      root.at('ignition').at('version'),
      `spec ${parsed.version}${release ? ` in release ${release}` : ''}`,
      `set ignition.version to ${newest}`,
    );
  } else if (parsed.major === 2) refuseUntranslatable(parsed.config, root);
}

/** Of a unit that is repeated in spec 2, upstream keeps the last entry and the others' drop-ins. */
function warnOfRepeatedUnits({ systemd }: Spec2Config, list: Place): void {
  const folded = new Map<string, Unit>();
  for (const entry of systemd?.units ?? []) folded.set(entry.name, overlayUnit(folded.get(entry.name), entry));
  const last = new Map(systemd?.units?.map((entry) => [entry.name, entry]));
  const check = (entry: Unit, place: Place): void => {
    if (last.get(entry.name) !== entry || isDeepStrictEqual(overlayUnit(undefined, entry), folded.get(entry.name)))
      return;
    const message = 'upstream keeps only this entry for the unit, and loses what the earlier ones set';
    place.warn('upstream-differs', message, 'write the unit once');
  };
  checkEach(systemd?.units, list, check, nameOf);
}

/** Errors for what upstream cannot render in a source, and warnings for what it cannot bring to a running node. */
export function upstreamRefusals(source: MachineConfig, release?: string): Diagnostic[] {
  const findings = new Findings();
  for (const field of ['host', 'nodeSelector'].filter((each) => each in (source.spec ?? {}))) {
    refuse(findings.root.at('spec').at(field), `${field}, which is mcfg's own`);
  }
  const parsed = parseIgnition(source.spec?.config).config;
  if (parsed) checkIgnition(source, parsed, findings, release);
  return [...releaseRefusals(source, release), ...findings.diagnostics(source.metadata.name, source)];
}

function checkIgnition(source: MachineConfig, parsed: ParsedIgnition, findings: Findings, release?: string): void {
  const root = findings.ignition;
  refuseUnreadable(parsed, root, release);
  if (UNHASHABLE.test(JSON.stringify({ ...source.spec, config: parsed.config }))) {
    refuse(findings.root.at('spec'), 'text that holds DEL or a C1 control character', 'remove the character');
  }
  if (parsed.major === 2) warnOfRepeatedUnits(parsed.config, root.at('systemd').at('units'));
  for (const list of ['directories', 'links'] as const) {
    if (!parsed.config.storage?.[list]) continue;
    const message = `upstream refuses a change to storage.${list} once a pool has rendered, so only an installer can add them`;
    root.at('storage').at(list).warn('upstream-refuses', message, 'make them with a file in /etc/tmpfiles.d');
  }
  checkEach(parsed.config.passwd?.users, root.at('passwd').at('users'), ({ name }, place) => {
    if (name === 'core') return;
    const message = `upstream refuses a change to passwd.users once a pool has rendered, unless core is the only user`;
    place.warn('upstream-refuses', message, `give the keys of ${quote(name)} to core`);
  });
}

/** Why upstream would not render a pool from all of its sources. `current` is what it rendered last. */
export function upstreamRenderRefusals(
  pool: string,
  sources: MachineConfig[],
  current?: MachineConfig,
  release?: string,
): Diagnostic[] {
  const ofPool = new Findings();
  if (sources.length === 0) refuse(ofPool.root.at('spec').at('machineConfigSelector'), 'a pool that selects no config');
  const build = current && upstreamStampOf(current);
  const ofSource = (source: MachineConfig): Diagnostic[] => {
    const findings = new Findings();
    const [metadata, stamp] = [findings.root.at('metadata'), upstreamStampOf(source)];
    if (!source.metadata.labels) refuse(metadata.at('labels'), 'a selected config with no labels', 'give it a role');
    if (build && stamp && stamp !== build) {
      const hint = 'remove the annotation generated-by-controller-version';
      refuse(metadata.at('annotations'), 'a config that another build of it generated', hint);
    }
    const own = upstreamRefusals(source, release).filter(({ severity }) => severity === 'error');
    return [...findings.diagnostics(source.metadata.name), ...own];
  };
  return [...ofPool.diagnostics(pool), ...sources.flatMap(ofSource)];
}

/** A rendered config as upstream compares it: in spec 3.5. Undefined, and reported, if it cannot read it. */
export function readAsUpstream({ spec }: MachineConfig, findings = new Findings()): Spec3Config | undefined {
  const parsed = spec?.config ? parseIgnition(spec.config).config : undefined;
  const config = parsed && toSpec3(parsed).config;
  if (config) refuseUnreadable(parsed, findings.ignition);
  else refuse(findings.ignition, 'a config that it cannot translate to spec 3');
  return config;
}

function checkUsers(before: Spec3Config, after: Spec3Config, place: Place): void {
  const users = after.passwd?.users;
  if (!users || isDeepStrictEqual(before.passwd?.users, users)) return;
  const check = ({ name, sshAuthorizedKeys, passwordHash, ...others }: (typeof users)[number], at: Place): void => {
    if (name !== 'core') refuse(at, 'any change to passwd.users while a user other than core is among them');
    else if (!sshAuthorizedKeys && passwordHash === undefined) {
      refuse(at, 'a core user with neither keys nor a password', 'keep a key, or remove the user');
    } else if (Object.keys(others).length > 0)
      refuse(at, 'a change to core while it sets more than keys and a password');
  };
  checkEach(users, place, check, nameOf);
}

/** Why upstream would not take a pool from one rendered config to another: its `isConfigReconcilable`. */
export function upstreamIrreconcilable(
  from: MachineConfig,
  to: MachineConfig,
  overrides?: MachineConfigurationSpec['irreconcilableValidationOverrides'],
): Diagnostic[] {
  const [old, findings] = [new Findings(), new Findings()];
  const [before, after] = [readAsUpstream(from, old), readAsUpstream(to, findings)];
  const root = findings.ignition;
  if (before && after) {
    const sections = FIRST_BOOT_SECTIONS.filter(({ onlyWarn }) => !onlyWarn);
    const lists = after.storage?.links ? ['directories', 'links'] : ['directories'];
    for (const { path, override } of [
      ...sections,
      ...lists.map((list) => ({ path: ['storage', list], override: '' })),
    ]) {
      const [section = '', field = ''] = path;
      const valueIn = (config: unknown): unknown =>
        (config as Record<string, JsonObject | undefined>)[section]?.[field];
      // Go tells an empty list from none, which parsing does not.
      const [was, is] = [valueIn(before) ?? valueIn(from.spec?.config), valueIn(after) ?? valueIn(to.spec?.config)];
      if (isDeepStrictEqual(was ?? undefined, is ?? undefined) || overrides?.storage?.includes(override ?? ''))
        continue;
      const hint = override ? `undo it, or ${overrideAdvice(override)}` : undefined;
      refuse(root.at(section).at(field), `a change to ${section}.${field}`, hint);
    }
    checkUsers(before, after, root.at('passwd').at('users'));
    const checkFile = (
      { path, append, mode = 0 }: { path: string; append?: unknown; mode?: number },
      at: Place,
    ): void => {
      if (append) refuse(at.at('append'), 'every update while a file has append');
      if (path === FORCE_FILE) refuse(at.at('path'), 'to write its own force file');
      if (mode > 0o777) refuse(at.at('mode'), 'a setuid, setgid or sticky bit');
    };
    checkEach(after.storage?.files, root.at('storage').at('files'), checkFile, pathOf);
  }
  if (Boolean(from.spec?.fips) !== Boolean(to.spec?.fips))
    refuse(findings.root.at('spec').at('fips'), 'a change to fips');
  return [...old.diagnostics(from.metadata.name), ...findings.diagnostics(to.metadata.name)];
}
