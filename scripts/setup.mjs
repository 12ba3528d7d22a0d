// Installs the dependencies when they are missing or older than the lockfile, so that
// `npm start` and `npm test` work in a fresh clone. Plain JavaScript: nothing is installed yet.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const root = new URL('..', import.meta.url);
const modifiedAt = (path) => statSync(new URL(path, root), { throwIfNoEntry: false })?.mtimeMs ?? 0;
const installedAt = modifiedAt('node_modules/.package-lock.json');

// `prepare` runs inside an install, which may have just rewritten the lockfile. But in a global install from git,
// npm runs it with no dependencies, and with settings that would send ours to the global folder.
const isPreparing = process.env.npm_lifecycle_event === 'prepare';
const here = ['--no-global', '--location=project', `--prefix=${fileURLToPath(root)}`];

if (isPreparing ? installedAt === 0 : installedAt < modifiedAt('package-lock.json')) {
  console.error('Installing dependencies...');
  const { status } = spawnSync('npm', ['ci', '--include=dev', '--ignore-scripts', ...here], {
    cwd: root,
    stdio: ['ignore', 2, 2],
  });
  process.exit(status ?? 1);
}
