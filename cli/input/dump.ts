import { UserError } from '../../shared/errors.js';
import { type Input, requireReadable } from './input.js';
import { readInput } from './load.js';
import { readingProblems } from './report.js';

/** A saved cluster: a file, a directory of them, or a must-gather or its archive. Throws UserError if any of it cannot be read. */
export async function loadDump(path: string): Promise<Input> {
  const dump = await readInput({ filename: [path], recursive: true }, { isDump: true });
  requireReadable({ ...dump, diagnostics: readingProblems(dump) });
  if (dump.configs.length + dump.pools.length + dump.nodes.length > 0) return dump;
  throw new UserError(
    `${path} holds no MachineConfig, pool or node`,
    'save a cluster with: kubectl get mc,mcp,nodes,controllerconfig -o yaml',
  );
}
