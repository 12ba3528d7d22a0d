import type { ProxySettings } from './contract.js';
import type { Files, Host, Run } from './host/host.js';
import { familyOf } from './os/packaged.js';
import { KnownConfigs } from './records/config.js';
import { findBootc } from './resources/boot/bootc.js';
import { findGrub } from './resources/boot/grub.js';
import { ImageStore } from './resources/boot/images.js';
import type { OsTool } from './resources/boot/os-tool.js';
import { findOstree } from './resources/boot/ostree.js';
import { findRpmOstree } from './resources/boot/rpm-ostree.js';

/** A node, and what it was found to have. */
export interface NodeContext extends Host {
  log: { warn(details: object, message: string): void };
  osTool: OsTool | undefined;
  images: ImageStore | undefined;
  configs: KnownConfigs;
  /** Added to every command's. */
  environment: Record<string, string>;
}

/** The first back end that finds its tools. ostree's may be installed on a host that was not booted from a deployment. */
function findOsTool(files: Files, run: Run, images: ImageStore): OsTool | undefined {
  const finders = files.stat('/run/ostree-booted') ? [findRpmOstree, findBootc, findOstree] : [findGrub];
  return finders.reduce<OsTool | undefined>((found, find) => found ?? find(files, run, images), undefined);
}

export function contextFor(
  { files, run: plainRun, call }: Host,
  log: NodeContext['log'] = { warn: () => undefined },
): NodeContext {
  const run: Run | undefined = plainRun && ((argv, stdin) => plainRun(argv, stdin, node.environment));
  const images = run && new ImageStore(files, run);
  const osTool = run && images && findOsTool(files, run, images);
  const configs = new KnownConfigs(familyOf(files));
  const node: NodeContext = { files, run, call, log, osTool, images, configs, environment: {} };
  return node;
}

/** Tools differ in which case they read, so both are set. */
export function proxyEnvironment({ httpProxy, httpsProxy, noProxy }: ProxySettings = {}): Record<string, string> {
  const variables = Object.entries({ http_proxy: httpProxy, https_proxy: httpsProxy, no_proxy: noProxy });
  return Object.fromEntries(
    variables.flatMap(([name, value]) => (value ? [name, name.toUpperCase()].map((each) => [each, value]) : [])),
  );
}
