import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    globalSetup: ['e2e/tests/support/build-cli.ts'],
    testTimeout: 120_000,
    hookTimeout: 180_000,
    // Cluster tests each start an API server; more at once only makes all of them slow.
    maxWorkers: 2,
    include: ['{shared,controller,daemon,cli,e2e}/**/*.test.ts'],
  },
});
