/** Images are pulled into podman's store before the drain. Nothing there can boot, and staging then needs no registry. */

import { ABSENT, fileState, ROOT, type Write } from '../../disk/path-state.js';
import { writeOwn } from '../../disk/write.js';
import type { Files, Run, Tree } from '../../host/host.js';
import { mustRun } from '../../os/command.js';
import { hasSelinux, relabel } from '../../os/systemd.js';
import { REGISTRY_PULL_SECRET } from '../../paths.js';
import { OS_FAILURE } from './os-tool.js';

const AUTH_FILE = '/run/mcfg-pull-secret.json';
/** rpm-ostree and bootc read this, and only if it is absent the two under /etc and /usr. */
const OSTREE_AUTH_FILE = '/run/ostree/auth.json';
/** For one registry, the last wins. */
const PULL_SECRETS = [
  '/usr/lib/ostree/auth.json',
  '/var/lib/kubelet/config.json',
  REGISTRY_PULL_SECRET,
  '/etc/ostree/auth.json',
];

const REPOSITORY_FILE = '/etc/yum.repos.d/coreos-extensions.repo';
const UNPACKED = '/run/mco-extensions';
const CONTAINER = 'mcfg-extensions';

// The packages are as trusted as the image that holds them, and the node has no key for them.
const REPOSITORY = `[coreos-extensions]
name=Extensions, while mcfg stages an update
baseurl=file://${UNPACKED}
enabled=1
metadata_expire=1m
gpgcheck=0
skip_if_unavailable=False
`;

/** One that is not JSON is passed over, as upstream does. */
function mergeSecrets(secrets: (Buffer | undefined)[]): string | undefined {
  const parsed = secrets.flatMap((bytes): { auths?: object }[] => {
    try {
      return bytes ? [{ ...JSON.parse(bytes.toString()) }] : [];
    } catch {
      return [];
    }
  });
  const auths = Object.assign({}, ...parsed.map((secret) => secret.auths));
  return parsed.length > 0 ? JSON.stringify(Object.assign({}, ...parsed, { auths })) : undefined;
}

export class ImageStore {
  private readonly files: Files;
  private readonly run: Run;
  /** Only what this process pulled is trusted to be what its tag names. */
  private readonly fetched = new Set<string>();
  private authFlags: string[] = [];

  constructor(files: Files, run: Run) {
    this.files = files;
    this.run = run;
  }

  /** The node's pull secrets, merged, are where podman, rpm-ostree and bootc find them for as long as `work` takes. */
  async withCredentials(
    work: () => Promise<void>,
    read: Tree['read'] = (path) => this.files.read(path),
  ): Promise<void> {
    const { files } = this;
    // A file there is an administrator's. A link is ours or upstream's.
    const isTaken = files.stat(OSTREE_AUTH_FILE)?.kind === 'file';
    const secret = mergeSecrets([...PULL_SECRETS, ...(isTaken ? [OSTREE_AUTH_FILE] : [])].map((path) => read(path)));
    this.authFlags = secret ? [`--authfile=${AUTH_FILE}`] : [];
    if (!secret) return work();
    const link: Write = { path: OSTREE_AUTH_FILE, state: { kind: 'link', target: AUTH_FILE, ...ROOT } };
    const writes = [{ path: AUTH_FILE, state: fileState(secret, 0o600) }, ...(isTaken ? [] : [link])];
    try {
      await writeOwn(files, writes);
      await work();
    } finally {
      for (const { path } of writes) files.remove(path);
    }
  }

  async fetch(images: string[], read: Tree['read']): Promise<void> {
    for (const image of images.filter((each) => !this.fetched.has(each))) {
      await this.withCredentials(async () => {
        await this.podman('pull', '--quiet', ...this.authFlags, '--', image);
      }, read);
      this.fetched.add(image);
    }
  }

  /**
   * Has an OS tool take an image from podman's store. The registry is the fallback, since the kubelet may have cleared
   * the image away, and the node's signature policy may refuse the store.
   */
  async use(image: string, take: (from: 'containers-storage' | 'registry') => Promise<unknown>): Promise<void> {
    if (!this.fetched.delete(image)) return void (await take('registry'));
    await take('containers-storage').catch(() => take('registry'));
    // ostree has its own copy. If this fails, the kubelet clears the image away when it needs the room.
    await this.run(['podman', 'rmi', '--', image]);
  }

  /** Makes an extensions image a package repository. Returns the names of its files. */
  async openRepository(image: string): Promise<string[]> {
    const { files, run } = this;
    const flags = ['--replace', `--name=${CONTAINER}`, '--network=none', ...this.authFlags];
    await this.podman('create', ...flags, '--', image, 'true');
    await this.podman('cp', `${CONTAINER}:/usr/share/rpm-ostree/extensions`, UNPACKED);
    await this.podman('rm', CONTAINER);
    this.fetched.delete(image);
    // Upstream does this to avoid a denial when rpm-ostreed reads the packages.
    if (hasSelinux(files)) await mustRun(run, OS_FAILURE, ['chcon', '-R', '-t', 'var_run_t', UNPACKED]);
    await writeOwn(files, [{ path: REPOSITORY_FILE, state: fileState(REPOSITORY, 0o644) }]);
    await relabel({ files, run }, [REPOSITORY_FILE]);
    return files.list(UNPACKED);
  }

  /** Also after a crash. Left behind, the repository would fail every later use of rpm-ostree. */
  async closeRepository(): Promise<void> {
    const { files, run } = this;
    const isOurs = files.read(REPOSITORY_FILE)?.toString() === REPOSITORY;
    // With no file to remove, this still clears away a temporary one.
    if (isOurs || !files.stat(REPOSITORY_FILE)) await writeOwn(files, [{ path: REPOSITORY_FILE, state: ABSENT }]);
    if (files.stat(UNPACKED)) await mustRun(run, OS_FAILURE, ['rm', '-rf', UNPACKED]);
  }

  private podman(...args: string[]): Promise<string> {
    return mustRun(this.run, OS_FAILURE, ['podman', ...args]);
  }
}
