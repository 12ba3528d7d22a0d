import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Ajv, type ErrorObject } from 'ajv';
import { errorCode, messageOf, UserError } from '../../../shared/errors.js';
import { packagePath } from '../../../shared/runtime/package.js';
import { decodeText } from '../../../shared/text.js';
import { readYamlFile } from '../../../shared/yaml/parse.js';
import {
  ACTIONS,
  CLUSTER_FAULTS,
  type Fault,
  FORMATS,
  SCENARIO_SCHEMA,
  SCENARIO_VERSION,
  type Scenario,
  type Step,
} from './scenario.js';

export const DEFAULT_SCENARIO = 'default';
const SHIPPED = packagePath('e2e', 'scenarios');
const MAX_FILE_BYTES = 64 * 2 ** 20;
const SHOWN_MISTAKES = 20;

interface Mistake {
  path: string[];
  message: string;
}

const ajv = new Ajv({ allErrors: true, allowUnionTypes: true, strictTypes: false, formats: FORMATS });
const matchesSchema = ajv.compile<Partial<Scenario>>(SCENARIO_SCHEMA);

function schemaMistake({ instancePath, keyword, params, message = 'is not valid' }: ErrorObject): Mistake[] {
  const path = instancePath
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  if (keyword === 'if') return [];
  if (keyword === 'additionalProperties')
    return [{ path: [...path, params.additionalProperty], message: 'is not a known field' }];
  if (keyword === 'enum') return [{ path, message: `must be one of: ${params.allowedValues.join(', ')}` }];
  if (keyword === 'format')
    return [{ path, message: `must be ${FORMATS[params.format as keyof typeof FORMATS].wanted}` }];
  return [{ path, message }];
}

function faultMistake({ type, node, path, contents, mode, remove, for: duration }: Fault): string | undefined {
  const edits = contents !== undefined || mode !== undefined || remove === true;
  if (type === 'handEdit') return path && edits ? undefined : 'needs a path, and one of contents, mode and remove';
  if (path || edits) return 'takes path, contents, mode and remove only for a handEdit';
  if (type === 'slowBoot' && !duration) return 'needs `for`, the time that the boot takes';
  return node && CLUSTER_FAULTS.some((name) => name === type) ? 'happens to the cluster, and takes no node' : undefined;
}

function stepMistakes(step: Step, index: number): Mistake[] {
  const path = ['steps', String(index)];
  const actions = Object.keys(ACTIONS);
  if (actions.filter((action) => action in step).length !== 1)
    return [{ path, message: `needs exactly one of: ${actions.join(', ')}` }];
  const message = step.fault && faultMistake(step.fault);
  return message ? [{ path: [...path, 'fault'], message }] : [];
}

function mistakesIn(document: unknown): Mistake[] {
  const version = (document as { version?: unknown } | undefined)?.version;
  if (typeof version === 'number' && version > SCENARIO_VERSION) {
    return [
      { path: ['version'], message: `is ${version}, and this mcfg reads only ${SCENARIO_VERSION}: upgrade mcfg` },
    ];
  }
  if (!matchesSchema(document)) return (matchesSchema.errors ?? []).flatMap(schemaMistake);
  return (document.steps ?? []).flatMap(stepMistakes);
}

/** Throws a UserError that lists every mistake, with its line. */
export function parseScenario(contents: string | Buffer, file: string): Scenario {
  const { documents, diagnostics, lineOf } = readYamlFile(decodeText(Buffer.from(contents)));
  const place = (line: number | undefined): string => (line ? `${file}:${line}` : file);
  const unreadable = diagnostics.find(({ severity }) => severity === 'error');
  if (unreadable) throw new UserError(`${place(unreadable.line)}: ${unreadable.message}`, unreadable.hint);
  const [document, ...others] = documents.filter((each) => each !== null);
  if (others.length > 0 || typeof document !== 'object' || 'kind' in (document ?? {})) {
    throw new UserError(
      `${file} is not a scenario`,
      'A scenario is one YAML document. To apply MachineConfigs, give the file with -f.',
    );
  }
  const lines = mistakesIn(document).map(({ path, message }) => {
    const field = path
      .map((step) => (/^\d+$/.test(step) ? `[${step}]` : `.${step}`))
      .join('')
      .replace(/^\./, '');
    return `${place(lineOf(documents.indexOf(document), path))}: ${field || 'the scenario'} ${message}`;
  });
  if (lines.length > 0)
    throw new UserError(lines.slice(0, SHOWN_MISTAKES).join('\n  '), 'docs/simulator.md describes the format.');
  const { description, cluster = {}, steps = [] } = document as Partial<Scenario>;
  return { name: basename(file).replace(/\.(ya?ml|json)$/, ''), description, cluster, steps };
}

/** `folder` is `kind` or `vm`, for the scenarios of real nodes. */
export function shippedScenarioNames(folder = ''): string[] {
  return readdirSync(join(SHIPPED, folder))
    .filter((file) => file.endsWith('.yaml'))
    .map((file) => basename(file, '.yaml'))
    .sort();
}

function readScenarioFile(file: string): Buffer {
  try {
    if (statSync(file).size > MAX_FILE_BYTES) throw new Error(`it is larger than ${MAX_FILE_BYTES / 2 ** 20} MiB`);
    return readFileSync(file);
  } catch (error) {
    throw new UserError(
      `cannot read the scenario ${file}: ${errorCode(error) === 'EISDIR' ? 'it is a directory' : messageOf(error)}`,
    );
  }
}

/** By the name of a shipped scenario, or the path of a file. */
export function loadScenario(nameOrFile: string, folder = ''): Scenario {
  const home = [folder, ''].find((each) => shippedScenarioNames(each).includes(nameOrFile));
  const file = home === undefined ? nameOrFile : join(SHIPPED, home, `${nameOrFile}.yaml`);
  if (!existsSync(file))
    throw new UserError(
      `there is no scenario named ${nameOrFile}, and no such file`,
      folder ? `The names are: ${shippedScenarioNames(folder).join(', ')}.` : 'mcfg simulate --list names them.',
    );
  return parseScenario(readScenarioFile(file), file);
}
