import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { claimWorkdir } from './workdir.js';

describe('a work directory', () => {
  let path;
  beforeEach(() => {
    path = mkdtempSync(join(tmpdir(), 'mcfg-workdir-'));
  });
  afterEach(() => rmSync(path, { recursive: true }));

  it.each(['kubeconfig', 'nodes', 'logs'])("is refused, untouched, if it holds someone's own %s", (name) => {
    writeFileSync(join(path, name), 'mine');
    expect(() => claimWorkdir(path)).toThrow(`holds ${name}, which no simulation made`);
    expect(readdirSync(path)).toEqual([name]);
    expect(readFileSync(join(path, name), 'utf8')).toBe('mine');
  });

  it('loses only what the run before left in it', async () => {
    writeFileSync(join(path, 'notes.yaml'), 'mine');
    const first = claimWorkdir(path);
    mkdirSync(join(path, 'nodes', 'worker-9'), { recursive: true });
    await first.release();
    expect(existsSync(join(path, 'nodes', 'worker-9'))).toBe(true);
    await claimWorkdir(path).release();
    expect(readdirSync(path).sort()).toEqual(['.mcfg-simulator.json', 'notes.yaml']);
  });

  it('serves one run at a time', () => {
    claimWorkdir(path);
    expect(() => claimWorkdir(path)).toThrow(`is in use by process ${process.pid}`);
  });

  it('is refused if a newer mcfg wrote it', () => {
    writeFileSync(join(path, '.mcfg-simulator.json'), '{"version": 2}');
    expect(() => claimWorkdir(path)).toThrow('newer mcfg');
  });

  it('is refused if it is a file', () => {
    writeFileSync(join(path, 'file'), 'mine');
    expect(() => claimWorkdir(join(path, 'file'))).toThrow('cannot work in');
  });

  it('is temporary when none is given', async () => {
    const temporary = claimWorkdir(undefined);
    expect(existsSync(temporary.path)).toBe(true);
    await temporary.release();
    expect(existsSync(temporary.path)).toBe(false);
  });
});
