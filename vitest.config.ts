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
    // Cluster tests each start an API server; more at once only makes all of them slow.
    maxWorkers: 2,
    // Otherwise every run, and every tier in it, compiles the source again.
    experimental: { fsModuleCache: true },
    projects: tiers.map((test) => ({ extends: true, test })),
  },
});
