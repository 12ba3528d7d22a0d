/** What the models of a machine's commands share. They are strict, so that a wrong call fails here as it would on a node. */
import { type ParseArgsConfig, parseArgs } from 'node:util';
import { messageOf } from '../../shared/errors.js';
import type { CommandResult } from '../host/host.js';

interface Input {
  stdin?: string;
  environment?: Record<string, string>;
}

/** Returns what the command prints, and throws what it complains of. */
export type Command = (args: string[], input: Input) => string | CommandResult;

type Options = NonNullable<ParseArgsConfig['options']>;
type Parsed<T extends Options> = ReturnType<typeof parseArgs<{ options: T; allowPositionals: true }>>;

export const FLAG = { type: 'boolean' } as const;
export const TEXT = { type: 'string' } as const;
export const LIST = { type: 'string', multiple: true } as const;

export function parse<T extends Options>(args: string[], options: T, least = 0, most = least): Parsed<T> {
  const parsed = parseArgs({ args, options, allowPositionals: true });
  const { length } = parsed.positionals;
  if (length < least || length > most) throw new Error(`wrong number of arguments: ${args.join(' ')}`);
  return parsed;
}

export function subcommands(table: Record<string, Command>): Command {
  return ([name = '', ...args], input) => {
    const command = Object.hasOwn(table, name) ? table[name] : undefined;
    if (!command) throw new Error(`unknown command ${JSON.stringify(name)}`);
    return command(args, input);
  };
}

export function runModel(
  commands: Map<string, Command>,
  [name = '', ...args]: string[],
  input: Input = {},
): CommandResult {
  const command = commands.get(name);
  if (!command) return { exitCode: 127, stdout: '', stderr: `${name}: command not found` };
  try {
    const result = command(args, input);
    return typeof result === 'string' ? { exitCode: 0, stdout: result, stderr: '' } : result;
  } catch (error) {
    return { exitCode: 1, stdout: '', stderr: `error: ${messageOf(error)}` };
  }
}
