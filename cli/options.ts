import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../shared/api/duration.js';
import { OS_FAMILIES } from '../shared/known-files/model.js';
import { OPERATORS } from '../shared/upstream/operator.js';
import { isBefore, minorOf, OLDEST_RELEASE } from '../shared/upstream/releases.js';

export interface ConnectionOptions {
  kubeconfig?: string;
  context?: string;
}

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

/** Milliseconds. */
export function duration(text: string): number {
  const milliseconds = parseDuration(text);
  if (milliseconds === undefined) throw new InvalidArgumentError('Give a duration, such as 90s or 1h30m.');
  return milliseconds;
}

export function withConnection(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'the kubeconfig to use (default: as kubectl)')
    .option('--context <name>', 'the kubeconfig context to use');
}

/** The first format is the default. */
export function withOutput(command: Command, formats = ['text', 'json']): Command {
  return command.addOption(new Option('-o, --output <format>', 'output format').choices(formats).default(formats[0]));
}

export function withExamples(command: Command, ...examples: string[]): Command {
  const title = examples.length > 1 ? 'Examples' : 'Example';
  return command.addHelpText('after', `\n${title}:\n${examples.map((example) => `  ${example}`).join('\n')}`);
}

const MAX_PORT = 65_535;

export function between(parse: (text: string) => number, least: number, most: number, hint: string): typeof parse {
  return (text) => {
    const value = parse(text);
    if (value < least || value > most) throw new InvalidArgumentError(hint);
    return value;
  };
}

export const port = between(wholeNumber, 0, MAX_PORT, `Give a port up to ${MAX_PORT}.`);

const secondToDay = between(duration, 1000, 86_400_000, 'Give from 1s to 24h.');

export const durationOption = (flags: string, description: string, seconds: number): Option =>
  new Option(flags, description).argParser(secondToDay).default(seconds * 1000, `${seconds}s`);

function time(text: string): Date {
  const date = new Date(text);
  const isWritten = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)$/i.test(text);
  // Date would read 30 February as a day in March.
  if (
    isWritten &&
    !Number.isNaN(date.getTime()) &&
    new Date(text.slice(0, 10)).getUTCDate() === Number(text.slice(8, 10))
  )
    return date;
  throw new InvalidArgumentError(
    'Give a time with its offset, such as 2027-03-05T18:00:00Z or 2027-03-05T18:00:00+01:00.',
  );
}

export const start = (): Option =>
  new Option('--start <time>', 'when the change is applied, in RFC 3339 (default: now)').argParser(time);

export const nodeTime = (byDefault: string): Option =>
  new Option('--node-time <duration>', `how long one node's drain and reboot take (default: ${byDefault})`).argParser(
    secondToDay,
  );

export const osImage = (): Option =>
  new Option('--os-image <image>', 'the default OS image, if no ControllerConfig gives one');

export const os = (): Option =>
  new Option('--os <family>', 'what the nodes run (default: what the Nodes report)').choices(OS_FAMILIES);

export const operator = (): Option =>
  new Option('--operator <name>', "whose operator to predict (default: mcfg's)").choices(OPERATORS);

export const release = (): Option =>
  new Option('--release <X.Y>', "the OpenShift release to judge by (default: the cluster's, or else the newest)")
    .argParser((text) => {
      const minor = minorOf(text);
      if (minor && !isBefore(minor, OLDEST_RELEASE)) return minor;
      throw new InvalidArgumentError(`Give an OpenShift release from ${OLDEST_RELEASE} on, such as 4.18.`);
    })
    .implies({ operator: 'upstream' });

export const showSecrets = (): Option => new Option('--show-secrets', 'show what looks like a password, key or token');

export const show = (): Option =>
  new Option('--show <glob>', 'paths whose contents Markdown and the report print too; repeats').argParser(collect);

export const fromDump = (...conflicting: string[]): Option =>
  new Option('--from <dump>', 'read a saved cluster or a must-gather instead').conflicts(conflicting);

/** What every command that talks to a cluster ends with: a connection, an output format and examples. */
export function asClusterCommand(command: Command, ...examples: string[]): void {
  withExamples(withOutput(withConnection(command)), ...examples);
}

export const node = (): Option =>
  new Option('--node <name>', 'a Node of the input: take its pool, its groups and its values');
