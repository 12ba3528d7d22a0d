import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import { packagePath } from '../shared/runtime/package.js';

// Bundled CommonJS dependencies still call require() for Node's own modules.
const REQUIRE_SHIM =
  "import{createRequire as __mcfgRequire}from'node:module';const require=__mcfgRequire(import.meta.url);";

const SHARED: BuildOptions = {
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  banner: { js: REQUIRE_SHIM },
  // node-fetch falls back on this, and its Unicode tables, only where Node has no URL class.
  alias: { 'whatwg-url': 'node:url' },
  logLevel: 'warning',
};

/** Importing node:http reads its every export, and from Node 22 one of those loads a whole second HTTP client. */
const requireHttp: Plugin = {
  name: 'require-http',
  setup(bundler): void {
    bundler.onResolve({ filter: /^(node:)?http$/ }, ({ kind }) =>
      kind === 'import-statement' ? { path: 'http', namespace: 'required' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'required' }, () => ({
      contents: "module.exports = require('node:http')",
    }));
  },
};

/** The kubeconfig loader imports all of the generated API client for two small things. */
const dropGeneratedClient: Plugin = {
  name: 'drop-generated-client',
  setup(bundler): void {
    bundler.onLoad({ filter: /client-node.dist.gen.index\.js$/ }, () => ({
      contents: "export * from './configuration.js'; export * from './servers.js';",
    }));
  },
};

/** A command's own file is imported when it runs, and the commands of other folders never run from the offline file. */
const dropOtherCommands: Plugin = {
  name: 'drop-other-commands',
  setup(bundler): void {
    bundler.onResolve({ filter: /^\./ }, ({ kind, importer }) =>
      kind === 'dynamic-import' && /cli.(?!render|validate)\w+.define[\w-]*\.ts$/.test(importer)
        ? { external: true }
        : undefined,
    );
  },
};

/** V8 compiles a function when it is first called, so the cache is saved after the commands have run on the examples. */
const SAVE_CACHE = `
  const [file, url, examples] = process.argv.slice(2), fs = require('fs');
  const script = new (require('vm').Script)(fs.readFileSync(file + '.js', 'utf8'));
  for (const command of ['render', 'validate']) {
    process.argv = ['node', 'mcfg', command, ...['cluster.yaml', 'spec2.yaml', 'machineconfigs'].map((name) => '-f' + examples + '/' + name)];
    script.runInThisContext()(require, url);
  }
  process.on('exit', () => fs.writeFileSync(file + '.cache', script.createCachedData()));
`;

/** What cli/launch.ts runs for `render` and `validate`: a script whose value is the CLI, as a function. */
async function bundleOffline(outdir: string): Promise<void> {
  const file = join(outdir, 'chunks/offline');
  await build({
    ...SHARED,
    outfile: `${file}.js`,
    format: 'cjs',
    minify: true,
    banner: { js: '(function(require,importMetaUrl){' },
    footer: { js: '})' },
    define: { 'import.meta.url': 'importMetaUrl' },
    supported: { 'dynamic-import': false },
    stdin: { contents: "import './cli/main.js'", resolveDir: packagePath() },
    plugins: [dropOtherCommands],
  });
  const url = pathToFileURL(packagePath('package.json')).href;
  execFileSync(process.execPath, ['-', file, url, packagePath('manifests/examples')], {
    input: SAVE_CACHE,
    stdio: 'pipe',
  });
}

/** Bundles the CLI in chunks, so that each command loads only the code it runs. */
export async function bundle(outdir: string): Promise<void> {
  await bundleOffline(outdir);
  await build({
    ...SHARED,
    outdir,
    minify: true,
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
    entryPoints: { mcfg: packagePath('cli/launch.ts') },
    plugins: [requireHttp, dropGeneratedClient],
  });
}

/** From source, a loader's helpers would take a tenth of the time that is measured. */
export async function bundleBenchmark(outfile: string): Promise<void> {
  await build({ ...SHARED, entryPoints: [packagePath('e2e/bench/main.ts')], outfile, plugins: [dropGeneratedClient] });
}

/** Apart from the CLI, whose chunks it would otherwise split further. Names are kept, for its users' stack traces. */
export async function bundleLibrary(outdir: string): Promise<void> {
  await build({ ...SHARED, entryPoints: [packagePath('index.ts')], outdir, plugins: [dropGeneratedClient] });
}
