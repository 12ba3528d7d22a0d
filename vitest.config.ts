import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const SWEEPS = '**/*sweep.test.ts';
const BUNDLE = ['e2e/tests/support/build-cli.ts'];

/** The tiers, cheapest first. A test belongs in the cheapest one that can prove its point. */
const tiers = [
  // These keep no state in modules, so their files share workers.
  {
    name: 'unit',
    include: ['{shared,controller,daemon,cli,e2e}/**/*.test.ts'],
    exclude: ['e2e/tests/**', SWEEPS],
    isolate: false,
  },
  { name: 'offline', include: ['e2e/tests/offline/*.test.ts'], globalSetup: BUNDLE },
  { name: 'sweep', include: [`{shared,daemon,e2e}/${SWEEPS}`] },
  { name: 'cluster', include: ['e2e/tests/cluster/*.test.ts'], globalSetup: BUNDLE },
];

export default defineConfig({
  test: {
    testTimeout: 120_000,
    hookTimeout: 180_000,
    // A cluster test spends most of its time waiting for its API server and the processes around it.
    maxWorkers: Math.min(12, availableParallelism() * 2 + 1),
    // Otherwise every run, and every tier in it, compiles the source again.
    experimental: { fsModuleCache: true },
    projects: tiers.map((test) => ({ extends: true, test })),
  },
});
