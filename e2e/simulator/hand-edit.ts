import { chmodSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { errorCode, messageOf, UserError } from '../../shared/errors.js';
import { locate } from './node-path.js';

export interface HandEdit {
  contents?: string;
  mode?: number;
  remove?: boolean;
}

export function editByHand(root: string, path: string, { contents, mode, remove }: HandEdit): void {
  try {
    const file = locate(root, path, { followLast: !remove });
    if (remove) rmSync(file);
    if (contents !== undefined) {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, contents);
    }
    if (mode !== undefined) chmodSync(file, mode);
  } catch (error) {
    throw new UserError(`cannot edit ${path}: ${errorCode(error) ?? messageOf(error)}`);
  }
}
