import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { corpus, mcfg } from '../support/cli.js';

describe.skipIf(!corpus)('on real configs', () => {
  it.each(['spec2-cluster.yaml', 'current-cluster.yaml'])(
    'renders every pool of %s to the name that upstream gives',
    async (dump) => {
      const pools = JSON.parse(readFileSync(join(corpus, 'expected.json'), 'utf8'))[dump];
      const { stdout } = await mcfg(['render', '-f', join(corpus, dump), '-o', 'json']);
      const names = JSON.parse(stdout).items.map(({ metadata }) => metadata.name);
      expect(names.sort()).toEqual(
        Object.values(pools)
          .map(({ after }) => after)
          .sort(),
      );
    },
  );

  it('finds no error in any public file', async () => {
    const folder = join(corpus, 'public');
    const { stdout, exitCode } = await mcfg(['validate', '-f', folder, '-o', 'json']);
    const { configs, diagnostics } = JSON.parse(stdout);
    expect(diagnostics.filter(({ severity }) => severity === 'error')).toEqual([]);
    expect(configs).toBeGreaterThanOrEqual(readdirSync(folder).length);
    expect(exitCode).toBe(0);
  });
});
