#!/usr/bin/env node
/**
 * The bundle's entry. Compiling code takes a third of a small render, so `render` and `validate` run from one file
 * with the V8 code cache that the build saved. Another version of Node rejects that cache, and compiles as usual.
 */

// An import of a built-in module would load all that it exports lazily.
const { readFileSync } = process.getBuiltinModule('node:fs');
const { Script } = process.getBuiltinModule('node:vm');
const { createRequire } = process.getBuiltinModule('node:module');

if (['render', 'validate', 'convert', 'generate'].includes(process.argv[2] ?? '')) {
  const read = (name: string): Buffer => readFileSync(new URL(`chunks/${name}`, import.meta.url));
  const script = new Script(read('offline.js').toString(), { cachedData: read('offline.cache') });
  script.runInThisContext()(createRequire(import.meta.url), import.meta.url);
} else await import('./main.js');

export {};
