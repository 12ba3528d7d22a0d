import type { MachineConfig } from '../../shared/api/machine-config.js';
import { matchesSelector } from '../../shared/api/selector.js';
import { isError } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import { Exit } from '../../shared/exit.js';
import { renderOf } from '../../shared/pipeline/target.js';
import type { FieldOrigin } from '../../shared/render/origins.js';
import type { Explanation } from '../../shared/render/provenance.js';
import { redact } from '../../shared/secrets.js';
import type { Change } from '../../shared/update/model.js';
import { type Input, placeOf } from '../input/input.js';
import { chooseNode, choosePool, snapshotOfInput } from '../input/pools.js';
import { passes } from '../input/report.js';
import { colour, printJson, printLines, printMessages } from '../output/print.js';
import { printable, table } from '../output/text.js';
import { poolOfRendered, renderAgain } from './rendered.js';
import { explainGenerated, type GeneratedFile, generatedLines, splitSetting } from './settings.js';
import { configNamed, readObjects, type SubjectOptions } from './subject.js';

interface ExplainOptions extends SubjectOptions {
  showSecrets?: boolean;
  output: string;
}

interface Explained {
  pool: string;
  kind?: string;
  target: string;
  /** Every config that has an entry for the target, in merge order. */
  configs: string[];
  fields: (FieldOrigin & { file?: string; line?: number })[];
  generated?: GeneratedFile;
}

function explanationLines({ pool, kind, target, configs, fields }: Explained): string[] {
  const rows = fields.map((origin) => [
    origin.field,
    origin.value ?? '-',
    origin.setBy,
    origin.overrides.join(', ') || '-',
    placeOf(origin) ?? '-',
  ]);
  const fieldsByReason = new Map<string, Set<string>>();
  for (const { field, reason, rule } of fields) {
    if (rule !== 'only') fieldsByReason.set(reason, (fieldsByReason.get(reason) ?? new Set<string>()).add(field));
  }
  const reasons = [...fieldsByReason].map(([reason, names]) => `${[...names].join(', ')}: ${reason}.`);
  return [
    colour.bold(printable(`${target} (${kind}) in pool ${pool}`)),
    ...(rows.length > 0
      ? table([['FIELD', 'VALUE', 'SET BY', 'OVERRIDES', 'WHERE'], ...rows.map((row) => row.map(printable))])
      : []),
    '',
    ...[...reasons, `Merge order: ${[...new Set(configs)].join(', ')}.`].map(printable),
  ];
}

function concerns({ path, unit, user }: Change, target: string, found: Explanation | undefined): boolean {
  const list = { kernelArgument: 'kernelArguments', extension: 'extensions' }[found?.kind as string];
  return [path, unit, user].some((name) => name !== undefined && [target, found?.target, list].includes(name));
}

/** The pool of a rendered config. Throws if the pool's sources have changed the target since it was rendered. */
function poolBehind(input: Input, name: string, target: string, osImage: string | undefined): string {
  const config = configNamed(input, name);
  const pool = poolOfRendered(input, config)?.metadata.name;
  if (!pool) throw new UserError(`${name} was not rendered for a pool in the input`, 'give --pool instead');
  const { provenance, outdated = [] } = renderAgain(input, config, osImage) ?? {};
  const asked = provenance?.explain(target) ? target : splitSetting(target).path;
  const found = provenance?.explain(asked);
  if (!outdated.some((change) => concerns(change, target, found))) return pool;
  throw new UserError(
    `the sources of ${target} have changed since ${name} was rendered`,
    `--pool ${pool} explains it as it is today`,
  );
}

export async function explain(target: string, options: ExplainOptions): Promise<void> {
  const input = await readObjects(options);
  if (!input) return;
  const { config, osImage, showSecrets } = options;
  const chosen = options.node ? chooseNode(input, options.node) : undefined;
  const named = config === undefined ? (options.pool ?? chosen?.pool) : poolBehind(input, config, target, osImage);
  const pool = choosePool(input, named);
  const reaches = ({ spec }: MachineConfig): boolean =>
    !chosen || !spec?.nodeSelector || matchesSelector(spec.nodeSelector, chosen.node.metadata.labels);
  const snapshot = snapshotOfInput({ ...input, configs: input.configs.filter(reaches) }, osImage, [pool]);
  const { provenance, sources, diagnostics } = renderOf(snapshot, pool);
  if (!passes(input, diagnostics.filter(isError))) return;

  const { generation } = snapshot;
  const whole = provenance.explain(target);
  const asked = whole ? { path: whole.target } : splitSetting(target);
  const generated = explainGenerated({ input, generation, sources }, { ...asked, showSecrets });
  // Which config set a line of a file that a person wrote is a question about the whole file.
  const isLineOfFile =
    target.startsWith(`${asked.path}:`) && !explainGenerated({ input, generation, sources }, { path: asked.path });
  const found = whole ?? (generated || isLineOfFile ? provenance.explain(asked.path) : undefined);
  const fields = (found?.fields ?? []).map((origin) => {
    const { setBy, path, value } = origin;
    const { file, line } = input.locate({ severity: 'warning', code: '', message: '', config: setBy, path });
    return { ...origin, value: value && !showSecrets ? redact(value) : value, file, line };
  });
  const explained: Explained = { pool: pool.metadata.name, target, configs: [], ...found, fields, generated };
  if (options.output === 'json') printJson(explained);
  else if (found)
    printLines([...explanationLines(explained), ...(generated ? generatedLines(generated, found === whole) : [])]);
  if (found) return;
  process.exitCode = Exit.finding;
  const caveat = input.redacted.size > 0 ? ', as far as the redacted input shows' : '';
  if (target.startsWith(`${asked.path}:`) && provenance.explain(asked.path)) {
    return printMessages([
      printable(
        `${asked.path} has no setting at ${target.slice(asked.path.length + 1)}. Give the path alone to list its settings.`,
      ),
    ]);
  }
  printMessages([
    printable(`No config of pool ${explained.pool} sets ${target}${caveat}.`),
    '  Give an absolute path, a unit, UNIT/DROP-IN, a kernel argument, an extension, a user, a package, a sysctl, or a field such as osImageURL.',
  ]);
}
