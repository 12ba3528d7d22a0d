/** Why a file's reader would refuse it, or skip part of it. A fault gives a line, and never the line's text. */
import { X509Certificate } from 'node:crypto';
import { parse, TomlError } from 'smol-toml';
import { isError } from '../diagnostic.js';
import { attempt } from '../errors.js';
import type { JsonObject } from '../ignition/types.js';
import { readYaml } from '../yaml/parse.js';
import type { KnownFile } from './model.js';
import { containerdFault, registriesFault } from './runtime.js';
import { sshdFault } from './sshd.js';

type Check = (text: string) => string | undefined;

/** For a file whose lines are judged one by one, without their leading blanks. Comments and empty lines are skipped. */
export function byLine(comment: RegExp, faultOf: Check): Check {
  return (text) => {
    for (const [index, line] of text.split('\n').entries()) {
      const rest = line.replace(/^[ \t]+/, '');
      const fault = /^\r?$/.test(rest) || comment.test(rest) ? undefined : faultOf(rest);
      if (fault) return `line ${index + 1} ${fault}`;
    }
    return undefined;
  };
}

const mustMatch =
  (pattern: RegExp, form: string): Check =>
  (line) =>
    pattern.test(line.trimEnd()) ? undefined : `is not ${form}`;

/** A continued line moves to the line that it continues, and the numbers of the others stay. */
const joined =
  (check: Check): Check =>
  (text) =>
    check(text.replace(/^(?:.*\\\r?\n)+.*/gm, (lines) => lines.replace(/\\\r?\n/g, ' ') + lines.replace(/[^\n]/g, '')));

const toml =
  (faultOf?: (table: JsonObject) => string | undefined): Check =>
  (text) => {
    try {
      const table = parse(text.replace(/^\uFEFF/, ''), { integersAsBigInt: 'asNeeded' });
      return faultOf?.(table);
    } catch (error) {
      if (error instanceof TomlError) return `line ${error.line} is not TOML`;
      throw error;
    }
  };

function yamlFault(text: string): string | undefined {
  const error = readYaml(text).diagnostics.find(isError);
  return error && `line ${error.line ?? 1} is not YAML`;
}

function pemFault(text: string): string | undefined {
  const blocks = text
    .split(/(?=^.*-BEGIN (?:TRUSTED |X509 )?CERTIFICATE)/m)
    .filter((each) => /-BEGIN \S* ?CERTIFICATE/.test(each));
  // A DER file starts with the tag of a sequence, which is the character 0.
  if (blocks.length === 0)
    return /^(?:0|\s*$)/.test(text.replace(/^#.*/gm, '')) ? undefined : 'it holds no certificate';
  const broken = blocks.findIndex((block) => !attempt(() => new X509Certificate(block)));
  return broken < 0 ? undefined : `certificate ${broken + 1} cannot be read`;
}

const SUDO_TAG =
  /^(?:(?:NO)?(?:PASSWD|EXEC|SETENV|LOG_INPUT|LOG_OUTPUT|MAIL|FOLLOW|INTERCEPT)\s*:\s*|[A-Z_]+=\S+\s+|sha\d+:\S+\s+|!\s*)*/;

/** Only the start of a rule is judged, up to its first command. The daemon asks visudo about the rest. */
function sudoersFault(line: string): string | undefined {
  if (/^(?:Defaults|@include(?:dir)?\s|(?:User|Runas|Host|Cmnd|Cmd)_Alias\s+[A-Z][A-Z\d_]*\s*=)/.test(line))
    return undefined;
  const [, who = '', rest = ''] = /^([^=]*)=[ \t]*(?:\([^()]*\)[ \t]*)?(.*)$/s.exec(line) ?? [];
  if (!/[^ \t,][ \t]+[^ \t,]/.test(who)) return 'is not USER HOST=COMMAND';
  const command = rest.replace(SUDO_TAG, '');
  if (/^\/.*\r$/s.test(command)) return 'ends in a carriage return';
  return /^(?:[/^]|sudoedit\b|list\b|[A-Z][A-Z\d_]*\s*(?:[,#]|:\s*\S+\s*=|$))/.test(command)
    ? undefined
    : 'has no command with a full path, or a mistake before it';
}

const iniFault: Check = (text) => {
  let inSection = false;
  return byLine(/^[#;]/, (line) => {
    const isHeader = /^\[.*\]\s*$/.test(line);
    inSection ||= isHeader;
    if (!inSection) return 'comes before any [Section]';
    return isHeader || line.includes('=') ? undefined : 'is not Key=value';
  })(text.replace(/^\uFEFF/, ''));
};

export const SYNTAXES: Record<NonNullable<KnownFile['syntax']>, Check> = {
  toml: toml(),
  containerd: toml(containerdFault),
  registries: toml(registriesFault),
  json: (text) => (attempt(() => JSON.parse(text)) === undefined ? 'it is not JSON' : undefined),
  yaml: yamlFault,
  pem: pemFault,
  sshd: (text) => byLine(/^#/, sshdFault())(text),
  sudoers: joined(byLine(/^#(?!\d+\s.*=)/, sudoersFault)),
  ini: joined(iniFault),
  sysctl: byLine(/^[#;]/, mustMatch(/^(?:-[^\s=]+|[^\s=]+[ \t]*=.*)$/, 'key = value')),
  modules: byLine(/^[#;]/, mustMatch(/^[\w.:*-]+$/, 'the name of one module')),
  limits: byLine(
    /^#/,
    mustMatch(
      /^\S+\s+(?:-|(?:soft|hard|-)\s+[a-z_]+\s+(?:-?\d+|unlimited|infinity|\/\S*))\s*(?:#.*)?$/i,
      'DOMAIN TYPE ITEM VALUE',
    ),
  ),
  fstab: byLine(
    /^#/,
    mustMatch(
      /^\S+\s+\S+\s+\S+(?:\s+\S+(?:\s+\d+(?:\s+\d+(?:\s.*)?)?)?)?$/,
      'DEVICE MOUNT-POINT TYPE OPTIONS DUMP PASS',
    ),
  ),
};

/** What a web page or a word processor puts in place of ASCII quotes, blanks and dashes, or adds unseen. */
const PASTED =
  /[\u2018\u2019\u201c\u201d]|[\u00a0\u202f]|(?<![^\s=])[\u2010-\u2015\u2212]\w|[\u00ad\u200b\u2060\ufeff]/u;

export function pastedCharacter(text: string): string | undefined {
  const code = PASTED.exec(text)?.[0].charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
  return code && `has the character U+${code}, which a paste or an editor puts in`;
}

/** Comments may hold any character. */
export const pasteFault: Check = byLine(/^[#;]/, (line) => pastedCharacter(line.replace(/[ \t]#.*/s, '')));
