import type { NodeContext } from '../context.js';
import type { Finding, Validation } from '../contract.js';
import type { Tree } from '../host/host.js';
import type { Users } from '../os/accounts.js';
import type { State } from '../records/state.js';

/** What one validation looks at, and what it has found so far. */
export interface Inspection {
  node: NodeContext;
  /** The disk, or the disk as an update would leave it. */
  tree: Tree;
  users: Users;
  state: State;
  findings: Finding[];
  warnings: string[];
  unusableKeys: Validation['unusableKeys'];
}

export const quote = (text: string): string => JSON.stringify(text);
export const octal = (mode: number): string => mode.toString(8).padStart(4, '0');

/** People search for upstream's words, such as `content mismatch for file`, so each message starts with them. */
export function mismatch(kind: string, noun: string, path: string, detail: string): Finding {
  const subject = `${kind} mismatch for ${noun}${kind === 'mode' ? ':' : ''} ${quote(path)}`;
  return { path, kind, detail, message: detail === kind ? subject : `${subject}; ${detail}` };
}
