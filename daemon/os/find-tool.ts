import type { Host } from '../host/host.js';
import { bootc } from './bootc.js';
import type { OsTool } from './os-tool.js';
import { rpmOstree } from './rpm-ostree.js';

/** Either may be installed on a host that was not booted from a deployment, and can do nothing there. */
export function findOsTool({ files, run }: Host): OsTool | undefined {
  if (!run || !files.stat('/run/ostree-booted')) return undefined;
  if (files.stat('/usr/bin/rpm-ostree')) return rpmOstree(files, run);
  return files.stat('/usr/bin/bootc') ? bootc(run) : undefined;
}
