import { type DestinationStream, type Logger, pino } from 'pino';
import { redactAll } from '../secrets.js';

export type { Logger };

/** JSON lines, on stderr unless told otherwise: stdout is for a command's data. */
export function createLogger(options: { level?: string; destination?: DestinationStream } = {}): Logger {
  return pino(
    {
      level: options.level ?? 'info',
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      hooks: {
        logMethod(args, method) {
          method.apply(this, redactAll(args));
        },
      },
    },
    options.destination ?? pino.destination({ dest: 2, sync: true }),
  );
}
