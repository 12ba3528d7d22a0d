import type { Files } from '../host/host.js';
import { type Command, FLAG, LIST, parse, runModel, TEXT } from './commands.js';

/** `env` and `systemd-run`, which only run another command. Output that goes to a file is not modelled. */
export function wrappers(commands: () => Map<string, Command>): Record<string, Command> {
  const options = { quiet: FLAG, collect: FLAG, 'service-type': TEXT, property: LIST };
  return {
    env: (args) => runModel(commands(), args.slice(args.findIndex((word) => !word.includes('=')))),
    'systemd-run': (args) => runModel(commands(), parse(args, options, 1, Number.POSITIVE_INFINITY).positionals),
  };
}

/** Only for a directory of files under /run. */
export function rm(files: Files): Command {
  return (args) => {
    const flags = { recursive: { ...FLAG, short: 'r' }, force: { ...FLAG, short: 'f' } };
    const [path = ''] = parse(args, flags, 1).positionals;
    if (!path.startsWith('/run/')) throw new Error('only paths under /run are modelled');
    for (const name of files.list(path)) files.remove(`${path}/${name}`);
    files.remove(path);
    return '';
  };
}
