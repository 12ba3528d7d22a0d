import { readFileSync } from 'node:fs';
import { errorCode, messageOf, UserError } from '../../shared/errors.js';

/** The text of a file that is usually a mounted Secret, and so may change at any time. `what` names it in errors. */
export function readMountedFile(file: string, what: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    const cause = errorCode(error) === 'ENOENT' ? 'no such file' : messageOf(error);
    throw new UserError(`cannot read the ${what} ${file}: ${cause}`);
  }
}
