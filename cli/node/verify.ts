import { createRootHost } from '../../daemon/host/node-host.js';
import { verifyNode } from '../../daemon/node.js';
import { Exit } from '../../shared/exit.js';
import { printJson, printLines, printMessages } from '../output/print.js';
import { type NodeOptions, readNodeConfig } from './config.js';
import { verifyLines, warningLines } from './view.js';

export async function verify(options: NodeOptions): Promise<void> {
  const host = createRootHost(options.root);
  const { config } = (await readNodeConfig(options)) ?? {};
  if (!config) return;
  const report = { config: config.metadata.name, ...(await verifyNode(host, config)) };
  if (report.findings.length > 0) process.exitCode = Exit.finding;
  printMessages(warningLines(report.warnings));
  if (options.output === 'json') printJson(report);
  else printLines(verifyLines(report));
}
