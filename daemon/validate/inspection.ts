import type { State } from '../apply/state.js';
import type { NodeContext } from '../context.js';
import type { Finding } from '../contract.js';
import type { Tree } from '../host/host.js';
import type { Users } from '../os/users.js';

/** What one validation looks at, and what it has found so far. */
export interface Inspection {
  node: Omit<NodeContext, 'log'>;
  /** The disk, or the disk as an update would leave it. */
  tree: Tree;
  users: Users;
  state: State;
  findings: Finding[];
  warnings: string[];
}

export const quote = (text: string): string => JSON.stringify(text);
export const octal = (mode: number): string => mode.toString(8).padStart(4, '0');
