import type { Host } from './host/host.js';
import { bootc } from './os/bootc.js';
import type { OsTool } from './os/os-tool.js';
import { rpmOstree } from './os/rpm-ostree.js';
import { KnownConfigs } from './records/config.js';

/** A node, and what it was found to have. */
export interface NodeContext extends Host {
  log: { warn(details: object, message: string): void };
  osTool: OsTool | undefined;
  configs: KnownConfigs;
}

/** Either may be installed on a host that was not booted from a deployment, and can do nothing there. */
function findOsTool({ files, run }: Host): OsTool | undefined {
  if (!run || !files.stat('/run/ostree-booted')) return undefined;
  if (files.stat('/usr/bin/rpm-ostree')) return rpmOstree(files, run);
  return files.stat('/usr/bin/bootc') ? bootc(run) : undefined;
}

export function contextFor(host: Host, log: NodeContext['log'] = { warn: () => undefined }): NodeContext {
  return { ...host, log, osTool: findOsTool(host), configs: new KnownConfigs() };
}
