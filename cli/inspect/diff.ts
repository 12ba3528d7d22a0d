import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import { Exit } from '../../shared/exit.js';
import { isRenderedConfig } from '../../shared/render/sources.js';
import { type Comparison, compareConfigs, type ExplainedChange } from '../../shared/update/compare.js';
import { firstBootDifferences } from '../../shared/update/first-boot.js';
import { type Operator, renderedByUpstream } from '../../shared/upstream/operator.js';
import { upstreamIrreconcilable, upstreamRefusals } from '../../shared/upstream/refusals.js';
import { STDIN } from '../input/files.js';
import type { Input } from '../input/input.js';
import { hasInput } from '../input/options.js';
import { releaseOf } from '../input/pools.js';
import { isPlaceholder } from '../input/redaction.js';
import { locateAll } from '../input/report.js';
import { changeLines, upstreamText, verdictText } from '../output/changes.js';
import { printDiagnostics } from '../output/diagnostics.js';
import { colour, printJson, printLines, printMessages } from '../output/print.js';
import { printable, someOf } from '../output/text.js';
import { provenanceOf, type SourceChanges, sourceChanges } from './rendered.js';
import {
  configNamed,
  readObjects,
  type Subject,
  type SubjectOptions,
  subjectOfConfig,
  subjectOfInput,
} from './subject.js';

interface DiffOptions extends SubjectOptions {
  operator?: Operator;
  release?: string;
  showSecrets?: boolean;
  output: string;
}

/** A config to compare, and the input that it was found in. */
type End = Subject & { input: Input };

interface Difference extends Comparison {
  from: string;
  to: string;
  sources?: SourceChanges;
  /** What upstream would refuse. */
  diagnostics: Diagnostic[];
}

async function readEnds(sides: string[], options: DiffOptions): Promise<(End | undefined)[]> {
  if (hasInput(options) || options.from !== undefined) {
    const input = await readObjects(options);
    return sides.map((name) => {
      const subject = input && subjectOfConfig(input, configNamed(input, name));
      return subject && { ...subject, input, provenance: provenanceOf(input, subject.config, options.osImage) };
    });
  }
  if (sides.every((side) => side === STDIN)) throw new UserError('only one of OLD and NEW can be standard input');
  const inputs = await Promise.all(sides.map((side) => readObjects({ ...options, filename: [side] })));
  return inputs.map((input) => {
    const subject = input && subjectOfInput(input, options);
    return subject && { ...subject, input };
  });
}

function compare(
  from: End,
  to: End,
  { operator, showSecrets, release = releaseOf(to.input) }: DiffOptions,
): Difference {
  const { nodeDisruptionPolicy: policy, irreconcilableValidationOverrides } = to.input.configuration?.spec ?? {};
  const { changes, ...verdict } = compareConfigs(from, to, {
    policy,
    operator: operator ?? (renderedByUpstream(to.config) ? 'either' : 'mcfg'),
    release,
    showSecrets,
    isPlaceholder,
    everyDifference: true,
  });
  for (const path of firstBootDifferences(from.config, to.config)) {
    changes.push({ kind: 'firstBoot', path, change: 'modified', details: ['applied only when a node is installed'] });
  }
  if ((from.doubt ?? to.doubt) && !changes.some(({ change }) => change === 'unknown')) {
    const details = ['unknown: parts of it are redacted'];
    changes.push({ kind: 'redacted', path: 'spec.config', change: 'unknown', details });
  }
  const sources = sourceChanges(to.input, from.config, to.config);
  // The release changes the OS image with no change to any source.
  const unclaimed = changes.filter(({ setBy, kind }) => setBy?.length === 0 && kind !== 'osImage');
  const suspects = Object.values(sources ?? {}).flat();
  if (suspects.length === 1) for (const change of unclaimed) change.setBy = suspects;
  const diagnostics =
    operator === 'upstream'
      ? [
          ...upstreamIrreconcilable(from.config, to.config, irreconcilableValidationOverrides),
          ...to.sources.flatMap((source) => upstreamRefusals(source, release)).filter(isError),
        ]
      : [];
  const names = { from: from.config.metadata.name, to: to.config.metadata.name };
  return { ...names, ...verdict, changes, sources, diagnostics: locateAll(to.input, diagnostics) };
}

function actionNote({ steps, policy, lacksPolicy }: ExplainedChange): string[] {
  if (!steps) return [];
  const why = policy ? `, by the ${policy.isDefault ? 'default ' : ''}policy for ${policy.entry}` : '';
  return [`action: ${steps.join(', ')}${lacksPolicy ? ', as no disruption policy covers it' : why}`];
}

function rolloutLines(difference: Difference): string[] {
  const sources = Object.entries(difference.sources ?? {}).flatMap(([what, names]) =>
    names.length > 0 ? `${someOf(names, 10)} ${what}` : [],
  );
  return [
    ...difference.changes.flatMap((change) =>
      changeLines({ ...change, details: [...actionNote(change), ...change.details] }, colour),
    ),
    ...(sources.length > 0 ? [printable(`Sources: ${sources.join('; ')}.`)] : []),
    colour.bold(printable(`${verdictText(difference)}.`)),
  ];
}

export async function diff(oldSide: string, newSide: string, options: DiffOptions): Promise<void> {
  const [from, to] = await readEnds([oldSide, newSide], options);
  if (!from || !to) return;
  const difference = compare(from, to, options);
  const { changes, upstream, diagnostics } = difference;
  if (changes.length > 0 || diagnostics.length > 0) process.exitCode = Exit.finding;
  printDiagnostics(diagnostics);
  if (options.output === 'json') return printJson(difference);
  // Nodes move only between rendered configs, so a diff of two sources shows no action.
  const isRollout = isRenderedConfig(from.config) && isRenderedConfig(to.config);
  if (changes.length === 0) printMessages([upstream ? 'No differences on disk.' : 'No differences.']);
  else printLines(isRollout ? rolloutLines(difference) : changes.flatMap((change) => changeLines(change, colour)));
  if (upstream) printLines([colour.yellow(printable(`The ${upstreamText(upstream)}.`))]);
}
