import { closeSync, mkdirSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { createLogger, type Logger } from '../../../shared/runtime/log.js';

export interface Logs {
  controller: Logger;
  daemons: Logger;
  simulator: Logger;
  close(): void;
}

/** One file for each in `<workdir>/logs`. A line that comes after `close` is dropped. */
export function openLogs(workdir: string): Logs {
  const directory = join(workdir, 'logs');
  mkdirSync(directory, { recursive: true });
  const open = new Set<number>();
  const logTo = (name: string): Logger => {
    const descriptor = openSync(join(directory, `${name}.log`), 'a');
    open.add(descriptor);
    const write = (line: string): void => void (open.has(descriptor) && writeSync(descriptor, line));
    return createLogger({ level: process.env.MCFG_DEBUG ? 'debug' : 'info', destination: { write } });
  };
  return {
    controller: logTo('controller'),
    daemons: logTo('daemons'),
    simulator: logTo('simulator'),
    close(): void {
      for (const descriptor of open) closeSync(descriptor);
      open.clear();
    },
  };
}
