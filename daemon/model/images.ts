/** Registries, the node's store of images, and podman. */

import { EXTENSION_PACKAGES } from '../../shared/api/machine-config.js';
import type { Files } from '../host/host.js';
import { type Command, FLAG, parse, subcommands, TEXT } from './commands.js';
import type { MachineOptions, ModelledImage } from './contract.js';
import { placeText } from './install.js';

/** Evidence: get_config_paths and open_file in bootc's crates/ostree-ext/src/globals.rs. The first that exists is used. */
const OSTREE_AUTH_FILES = ['/run/ostree/auth.json', '/etc/ostree/auth.json', '/usr/lib/ostree/auth.json'];

export class Images {
  private readonly files: Files;
  private readonly options: MachineOptions;
  private readonly stored = new Set<string>();
  private readonly containers = new Set<string>();

  constructor(files: Files, options: MachineOptions) {
    this.files = files;
    this.options = options;
  }

  describe(image: string): ModelledImage {
    return this.options.images?.[image] ?? {};
  }

  /** As rpm-ostree and bootc get an image. Throws if they could not. */
  openForOstree(image: string, isLocal: boolean, proxy: string | undefined): void {
    if (!isLocal)
      this.pull(
        image,
        OSTREE_AUTH_FILES.find((path) => this.files.read(path)),
        proxy,
      );
    else if (!this.stored.has(image)) throw new Error(`reference "${image}" does not resolve to an image ID`);
  }

  /** An image has no contents here, except for the names of an extensions image's packages. */
  readonly podman: Command = subcommands({
    pull: (args, { environment }) => {
      const { values, positionals } = parse(args, { authfile: TEXT, quiet: FLAG }, 1);
      return this.store(positionals[0] ?? '', values.authfile, environment?.HTTPS_PROXY);
    },
    rmi: (args) => String(this.stored.delete(parse(args, {}, 1).positionals[0] ?? '')),
    create: (args, { environment }) => {
      const { values, positionals } = parse(args, { replace: FLAG, name: TEXT, network: TEXT, authfile: TEXT }, 1, 2);
      const [{ name = '', replace, authfile }, [image = '']] = [values, positionals];
      if (this.containers.has(name) && !replace) throw new Error(`the container name "${name}" is already in use`);
      if (!this.stored.has(image)) this.store(image, authfile, environment?.HTTPS_PROXY);
      this.containers.add(name);
      return '';
    },
    cp: (args) => {
      const [source = '', directory] = parse(args, {}, 2).positionals;
      this.existing(source.split(':')[0]);
      for (const name of [...EXTENSION_PACKAGES.values()].flat()) {
        if (!this.options.missingPackages?.includes(name)) placeText(this.files, `${directory}/${name}-1-1.rpm`, '');
      }
      return '';
    },
    rm: (args) => String(this.containers.delete(this.existing(parse(args, {}, 1).positionals[0]))),
  });

  private existing(name = ''): string {
    if (!this.containers.has(name)) throw new Error(`no container with name or ID "${name}" found`);
    return name;
  }

  private store(image: string, authFile: string | undefined, proxy: string | undefined): string {
    if (authFile && !this.files.read(authFile)) throw new Error(`credential file is not accessible: ${authFile}`);
    this.pull(image, authFile, proxy);
    this.stored.add(image);
    return '';
  }

  private pull(image: string, authFile: string | undefined, proxy: string | undefined): void {
    const [registry = ''] = image.split('/');
    if (registry.endsWith('.invalid')) throw new Error(`pinging container registry ${registry}: no such host`);
    if (this.options.proxy && proxy !== this.options.proxy) throw new Error(`dial tcp ${registry}: i/o timeout`);
    const { auth } = this.describe(image);
    const secret = auth && authFile && JSON.parse(this.files.read(authFile)?.toString() ?? '{}');
    if (auth && secret?.auths?.[registry]?.auth !== auth) throw new Error(`reading ${image}: unauthorized`);
  }
}
