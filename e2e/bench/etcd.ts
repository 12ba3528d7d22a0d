import { existsSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { execa } from 'execa';
import semver from 'semver';
import { UserError } from '../../shared/errors.js';
import { packagePath } from '../../shared/runtime/package.js';
import { cacheDirectory, findBinaries } from '../simulator/control-plane/binaries.js';

/** With these, the API server answers a consistent list of one node's pods from its cache. With others it reads every pod. */
const RECENT = '~3.4.31 || >=3.5.13';

async function versionInUse(): Promise<string> {
  const { stdout } = await execa((await findBinaries()).etcd, ['--version']);
  return semver.coerce(stdout)?.version ?? '';
}

/** Has every later control plane use a recent etcd, and returns its version. conda-forge's is too old. */
export async function useRecentEtcd(): Promise<string> {
  if (!semver.satisfies(await versionInUse(), RECENT)) {
    const folder = join(cacheDirectory(process.env), 'etcd-debian-13');
    if (!existsSync(join(folder, 'etcd')))
      await execa('bash', [packagePath('e2e/bench/etcd.sh'), folder], { reject: false, stderr: 'inherit' });
    process.env.PATH = [folder, dirname((await findBinaries()).apiServer), process.env.PATH].join(delimiter);
  }
  const version = await versionInUse();
  if (semver.satisfies(version, RECENT)) return version;
  throw new UserError(`the rollouts need etcd ${RECENT}, not ${version}. Put one in KUBEBUILDER_ASSETS.`);
}
