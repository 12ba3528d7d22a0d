import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { encodeDataUrl } from '../ignition/data-url.js';
import { CONFIG_LIMITS } from '../limits.js';
import { checkMachineConfig } from './check.js';
import { configWith, ignition, machineConfig, render } from './testing/configs.js';

const check = (lists) => checkMachineConfig(configWith('50-x', lists));
const summary = (diagnostics) =>
  diagnostics.map(({ severity, code, path }) => `${severity} ${code} ${path?.replace('spec.config.', '')}`);
const gzipped = (path, bytes) => ({ path, contents: { compression: 'gzip', source: encodeDataUrl(gzipSync(bytes)) } });

describe('limits', () => {
  const { fileBytes, findings, nesting } = CONFIG_LIMITS;
  const atLimit = gzipped('', Buffer.alloc(fileBytes));

  it('refuse a file that decompresses past the limit, and accept one at it', () => {
    expect(check({ files: [{ ...atLimit, path: '/a' }] })).toEqual([]);
    expect(check({ files: [gzipped('/a', Buffer.alloc(fileBytes + 1))] })).toMatchObject([
      { code: 'decompressed-too-large' },
    ]);
  });

  it('stop decompressing once one config, or a whole pool, is past its total', () => {
    const files = ['/a', '/b', '/c', '/d'].map((path) => ({ ...atLimit, path }));
    expect(summary(check({ files }))).toEqual(['error decompressed-too-large storage.files[2].contents.source']);
    const { rendered, diagnostics } = render(files.map((each, index) => configWith(`5${index}-x`, { files: [each] })));
    expect(rendered).toBeUndefined();
    expect(diagnostics).toMatchObject([{ code: 'decompressed-too-large', config: '52-x' }]);
  });

  it('refuse a value that nests without end, in a render too', () => {
    let extra = {};
    for (let level = 0; level < 2000 * nesting; level++) extra = { extra };
    const { rendered, diagnostics } = render([machineConfig('50-x', { config: { ...ignition({}), extra } })]);
    expect(rendered).toBeUndefined();
    expect(summary(diagnostics)).toEqual(['error too-deep extra']);
  });

  it('refuse more values than a rendered config could hold', () => {
    expect(summary(check({ files: Array(CONFIG_LIMITS.values).fill({}) }))).toEqual(['error too-many-values storage']);
  });

  it('cap the problems listed for one config', () => {
    const diagnostics = check({ files: Array(50_000).fill(1) });
    expect(diagnostics).toHaveLength(findings + 1);
    expect(diagnostics.at(-1).code).toBe('too-many-problems');
  });
});
