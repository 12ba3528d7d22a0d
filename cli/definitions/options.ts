import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../../shared/api/duration.js';

export interface InputOptions {
  filename?: string[];
  recursive?: boolean;
}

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

export function withInput(command: Command, { required = true } = {}): Command {
  const files = new Option(
    '-f, --filename <path>',
    'a YAML or JSON file, a directory, or - for standard input; repeats',
  );
  return command
    .addOption(files.argParser(collect).makeOptionMandatory(required))
    .option('-R, --recursive', 'read the directories inside a directory too');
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
