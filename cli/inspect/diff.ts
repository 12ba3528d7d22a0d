import { UserError } from '../../shared/errors.js';
import { Exit } from '../../shared/exit.js';
import { describeChanges } from '../../shared/update/describe.js';
import { firstBootDifferences } from '../../shared/update/first-boot.js';
import { STDIN } from '../input/files.js';
import type { Input } from '../input/input.js';
import { readInput } from '../input/load.js';
import type { PoolOptions } from '../input/pools.js';
import { withUnknowns } from '../input/redaction.js';
import { passes } from '../input/report.js';
import { changeLines, type ShownChange } from '../output/changes.js';
import { colour } from '../output/colour.js';
import { printJson, printLines, printMessages } from '../output/print.js';
import { type Subject, subjectOfConfig, subjectOfInput } from './subject.js';

interface DiffOptions extends PoolOptions {
  showSecrets?: boolean;
  output: string;
}

function named(input: Input, name: string): Subject | undefined {
  const config = input.configs.find(({ metadata }) => metadata.name === name);
  if (!config)
    throw new UserError(
      `the input has no MachineConfig named ${name}`,
      'with -f, OLD and NEW are names; without it, files',
    );
  return subjectOfConfig(input, config);
}

async function readSides(sides: [string, string], options: DiffOptions): Promise<(Subject | undefined)[]> {
  if (options.filename) {
    const input = await readInput(options, { mayBeRedacted: true });
    return passes(input, input.diagnostics) ? sides.map((name) => named(input, name)) : [];
  }
  if (sides.every((side) => side === STDIN)) throw new UserError('only one of OLD and NEW can be standard input');
  const inputs = await Promise.all(
    sides.map((side) => readInput({ ...options, filename: [side] }, { mayBeRedacted: true })),
  );
  return inputs.map((input) => subjectOfInput(input, options));
}

function compare(from: Subject, to: Subject, { showSecrets }: DiffOptions): ShownChange[] {
  const changes = withUnknowns(describeChanges(from.disk, to.disk, { showSecrets }), from.disk, to.disk);
  const atFirstBoot = firstBootDifferences(from.config, to.config).map(
    (path): ShownChange => ({
      kind: 'firstBoot',
      path,
      change: 'modified',
      details: ['applied only when a node is installed'],
    }),
  );
  const isUnaccounted =
    from.redacted.length + to.redacted.length > 0 && !changes.some(({ change }) => change === 'unknown');
  const doubt: ShownChange = {
    kind: 'redacted',
    path: 'spec.config',
    change: 'unknown',
    details: ['unknown: parts of it are redacted'],
  };
  return [...changes, ...atFirstBoot, ...(isUnaccounted ? [doubt] : [])];
}

export async function diff(oldSide: string, newSide: string, options: DiffOptions): Promise<void> {
  const [from, to] = await readSides([oldSide, newSide], options);
  if (!from || !to) return;
  const changes = compare(from, to, options);
  if (changes.length > 0) process.exitCode = Exit.finding;
  if (options.output === 'json') printJson({ from: from.config.metadata.name, to: to.config.metadata.name, changes });
  else if (changes.length > 0) printLines(changes.flatMap((change) => changeLines(change, colour)));
  else printMessages(['No differences.']);
}
