import { build } from 'esbuild';
import { packagePath } from '../shared/runtime/package.js';

// Bundled CommonJS dependencies still call require() for Node's own modules.
const REQUIRE_SHIM =
  "import{createRequire as __mcfgRequire}from'node:module';const require=__mcfgRequire(import.meta.url);";

/** Bundles the CLI in chunks, so that each command loads only the code it runs. */
export async function bundle(outdir: string): Promise<void> {
  await build({
    entryPoints: { mcfg: packagePath('cli/main.ts') },
    outdir,
    chunkNames: 'chunks/[name]-[hash]',
    bundle: true,
    splitting: true,
    minify: true,
    keepNames: false,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    banner: { js: REQUIRE_SHIM },
    logLevel: 'warning',
  });
}
