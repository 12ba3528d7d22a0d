import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { packagePath, packageVersion } from '../../../shared/runtime/package.js';
import { findBinaries } from '../../simulator/control-plane/binaries.js';
import { describeCluster } from '../support/cluster.js';
import { keysOf, lostFrom, released } from '../support/released-interface.js';

const INSTALL_MS = 600_000;

/** The example under "As a library" in the docs. */
const libraryExample = () =>
  /## As a library.*?```ts\n(.*?)```/s.exec(readFileSync(packagePath('docs/deploy.md'), 'utf8'))[1];

describeCluster('the package, installed outside the checkout', () => {
  let scratch;
  const source = () => join(scratch, 'source');
  // What `npm test` adds to the environment would point an inner npm at this checkout.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local)/.test(name)),
  );
  const inFolder = (cwd) => execa({ cwd, env, extendEnv: false });

  beforeAll(async () => {
    scratch = mkdtempSync(join(tmpdir(), 'mcfg-package-'));
    const { stdout } = await inFolder(packagePath())`git ls-files --cached --others --exclude-standard`;
    for (const file of stdout.split('\n'))
      if (existsSync(packagePath(file)))
        cpSync(packagePath(file), join(source(), file), { verbatimSymlinks: true, recursive: true });
    const git = inFolder(source());
    await git`git init --quiet`;
    await git`git add --all`;
    await git`git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit --quiet --message=test`;
  });
  afterAll(() => rmSync(scratch, { recursive: true, force: true }));

  async function tarball() {
    symlinkSync(packagePath('node_modules'), join(source(), 'node_modules'));
    await inFolder(source())`npm pack --pack-destination ${scratch}`;
    return join(scratch, `mcfg-${packageVersion()}.tgz`);
  }

  describe.each([
    ['a git URL', async () => `git+file://${source()}`],
    ['npm pack', tarball],
  ])('from %s', (origin, specifier) => {
    const project = () => join(scratch, origin.replaceAll(' ', '-'));
    const bin = () => join(project(), 'node_modules', '.bin');

    beforeAll(async () => {
      mkdirSync(project());
      writeFileSync(join(project(), 'package.json'), '{"private": true, "type": "module"}');
      await inFolder(project())`npm install --prefer-offline --no-audit --no-fund ${await specifier()}`;
    }, INSTALL_MS);

    // Both origins hold the same build, so each of the two slow checks runs on one of them.
    if (specifier === tarball)
      it('runs mcfg simulate', { timeout: INSTALL_MS }, async () => {
        const { stdout } = await inFolder(project())`${join(bin(), 'mcfg')} simulate -o json`;
        expect(JSON.parse(stdout)).toMatchObject({ converged: true, sourcesUnchanged: true, violations: [] });
        expect(lostFrom(keysOf(JSON.parse(stdout)), released.simulateJson)).toEqual([]);
      });

    it('gives its version as a kubectl plugin, and holds what an install needs', async () => {
      const { kubectl = 'kubectl' } = await findBinaries();
      const run = execa({ cwd: project(), env: { PATH: `${bin()}${delimiter}${process.env.PATH}` } });
      expect((await run`${kubectl} mcfg --version`).stdout).toBe(packageVersion());
      expect((await run`${kubectl} kustomize node_modules/mcfg/manifests`).stdout).toContain('kind: DaemonSet');
      const needed = ['Containerfile', 'LICENSE', 'dist/chart/base/crds/machineconfigs.yaml'];
      expect(needed.filter((file) => !existsSync(join(project(), 'node_modules/mcfg', file)))).toEqual([]);
    });

    if (specifier !== tarball)
      it("compiles and runs the docs' example, and refuses a wrong type", async () => {
        const options = '--strict --skipLibCheck --module nodenext --target es2023 --types node'.split(' ');
        const compile = (file) =>
          inFolder(project())({ reject: false })`${packagePath('node_modules/.bin/tsc')} ${options} ${file}`;
        writeFileSync(join(project(), 'example.ts'), libraryExample());
        expect(await compile('example.ts')).toMatchObject({ exitCode: 0, stdout: '' });
        await inFolder(project())`${process.execPath} example.js`;

        writeFileSync(
          join(project(), 'wrong.ts'),
          "import { startSandbox } from 'mcfg';\nstartSandbox({ nodes: 'three' });",
        );
        expect((await compile('wrong.ts')).stdout).toContain("'string' is not assignable to type 'number'");
      });
  });
});
