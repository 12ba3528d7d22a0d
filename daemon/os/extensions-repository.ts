/** Extensions and other kernels come from a container image, which is a package repository while an update is staged. */

import type { Files, Run } from '../host/host.js';
import { fileState } from '../records/path-state.js';
import { writeOwn } from '../records/write.js';
import { mustRun } from './command.js';
import { OS_FAILURE } from './os-tool.js';

const REPOSITORY_FILE = '/etc/yum.repos.d/coreos-extensions.repo';
const UNPACKED = '/run/mco-extensions';
const CONTAINER = 'mcfg-extensions';
const PULL_SECRET = '/var/lib/kubelet/config.json';

// The packages are as trusted as the image that holds them, and the node has no key for them.
const REPOSITORY = `[coreos-extensions]
name=Extensions, while mcfg stages an update
baseurl=file://${UNPACKED}
enabled=1
metadata_expire=1m
gpgcheck=0
skip_if_unavailable=False
`;

export async function openRepository(files: Files, run: Run, image: string): Promise<void> {
  const podman = (...args: string[]): Promise<string> => mustRun(run, OS_FAILURE, ['podman', ...args]);
  const credentials = files.stat(PULL_SECRET) ? [`--authfile=${PULL_SECRET}`] : [];
  await mustRun(run, OS_FAILURE, ['rm', '-rf', UNPACKED]);
  await podman('create', '--replace', `--name=${CONTAINER}`, '--network=none', ...credentials, '--', image, 'true');
  await podman('cp', `${CONTAINER}:/usr/share/rpm-ostree/extensions`, UNPACKED);
  await podman('rm', CONTAINER);
  await writeOwn(files, [{ path: REPOSITORY_FILE, state: fileState(REPOSITORY, 0o644) }]);
}

/** Also after a crash. Left behind, the repository would fail every later use of rpm-ostree. */
export async function closeRepository(files: Files, run: Run): Promise<void> {
  const isOurs = files.read(REPOSITORY_FILE)?.toString() === REPOSITORY;
  // With no file to remove, this still clears away a temporary one.
  if (isOurs || !files.stat(REPOSITORY_FILE)) {
    await writeOwn(files, [{ path: REPOSITORY_FILE, state: { kind: 'absent' } }]);
  }
  if (files.stat(UNPACKED)) await mustRun(run, OS_FAILURE, ['rm', '-rf', UNPACKED]);
}
