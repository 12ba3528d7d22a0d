import fs from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { config } from '../../testing/configs.js';
import { hostConfig } from '../../testing/host.js';
import { createRig } from '../../testing/rig.js';
import { exists, modeOf, put, read } from '../../testing/roots.js';

const NONE = config('none');
const PATH = 'etc/shared.conf';
const editing = (...edits) =>
  hostConfig(`edits ${JSON.stringify(edits)}`, {
    edits: edits.map((edit) => ({ path: `/${PATH}`, name: 'x', ...edit })),
  });

async function rigWith(text) {
  const rig = await createRig({ os: 'debian', config: NONE });
  if (text !== undefined) put(rig.root, PATH, text);
  return rig;
}
const findings = async (rig, on) => (await (await rig.start()).validate(on)).findings.map(({ detail }) => detail);

describe('an edit', () => {
  it.each([
    ['a block', { block: 'b\n' }, 'a\n', 'a\n# BEGIN mcfg x\nb\n# END mcfg x\n'],
    ['a line', { line: 'U 027', replaces: '^U\\s' }, 'a\nU 022\nz\n', 'a\nU 027\nz\n'],
    ['a line that replaces nothing', { line: 'U 027', replaces: '^U\\s' }, 'a', 'a\nU 027\n'],
    ['a line that is there already', { line: 'a' }, 'a\n', 'a\n'],
    ['a comment', { commentOut: '\\sswap\\s' }, '/a swap x\n# /b swap x\n', '# mcfg x: /a swap x\n# /b swap x\n'],
    ['a line in a file from Windows', { line: 'b' }, 'a\r\n', 'a\r\nb\r\n'],
    ['a file that is missing', { line: 'a' }, undefined, 'a\n'],
  ])('makes %s, and takes it back', async (_, edit, before, after) => {
    const rig = await rigWith(before);
    await rig.converge(editing(edit));
    expect(read(rig.root, PATH)).toBe(after);
    await rig.converge(NONE);
    expect(exists(rig.root, PATH) ? read(rig.root, PATH) : undefined).toBe(before);
  });

  it("takes others' lines for no drift, and leaves them when it goes", async () => {
    const [rig, edited] = [await rigWith('a\n'), editing({ block: 'b' })];
    await rig.converge(edited);
    put(rig.root, PATH, `first\n${read(rig.root, PATH)}last\n`);
    expect(await findings(rig, edited)).toEqual([]);
    await rig.converge(NONE);
    expect(read(rig.root, PATH)).toBe('first\na\nlast\n');
  });

  it('is drift once someone has undone it, and a repair makes it again', async () => {
    const [rig, edited] = [await rigWith('U 022\n'), editing({ line: 'U 027', replaces: '^U ' })];
    await rig.converge(edited);
    put(rig.root, PATH, 'new\nU 002\n');
    expect(await findings(rig, edited)).toEqual(['the edit x is undone']);
    await rig.converge(edited);
    expect(read(rig.root, PATH)).toBe('new\nU 027\n');
  });

  it('sets a mode with no reboot, keeps the contents, and gives the mode back', async () => {
    const rig = await rigWith('theirs\n');
    await rig.converge(editing({ mode: 0o600 }));
    expect([read(rig.root, PATH), modeOf(rig.root, PATH)]).toEqual(['theirs\n', 0o600]);
    await rig.converge(NONE);
    expect([read(rig.root, PATH), modeOf(rig.root, PATH), rig.reboots]).toEqual(['theirs\n', 0o644, []]);
  });

  it('is refused, with nothing changed, if its pattern would hang the daemon', async () => {
    const text = `${'a'.repeat(60)}!\n`;
    const rig = await rigWith(text);
    await expect(rig.converge(editing({ commentOut: '^(a+)+$' }))).rejects.toThrow('takes more than 3 s');
    expect(read(rig.root, PATH)).toBe(text);
  });

  it('is undone by the guard', async () => {
    const rig = await rigWith('a\n');
    await rig.converge(editing({ block: 'b' }), { guard: { attempt: '1', timeoutSeconds: 3600 } });
    await rig.fireGuard();
    expect(read(rig.root, PATH)).toBe('a\n');
  });

  it('leaves any bytes as they were, after any series of edits', async () => {
    const rig = await rigWith('');
    const word = fc.constantFrom('a', 'b', 'a b', '', '# a', 'caf\xe9', 'a\r');
    const line = fc.constantFrom('a', 'b', 'c');
    const edit = fc.oneof(
      fc.record({ block: line }),
      fc.record({ line, replaces: fc.constantFrom('^a', 'b$') }, { requiredKeys: ['line'] }),
      fc.record({ commentOut: fc.constantFrom('^a', 'b$') }),
    );
    const edits = fc.array(edit, { minLength: 1, maxLength: 2 });
    await fc.assert(
      fc.asyncProperty(fc.array(word, { maxLength: 5 }), fc.array(edits, { maxLength: 2 }), async (words, series) => {
        const bytes = Buffer.from(words.join('\n'), 'latin1');
        put(rig.root, PATH, bytes);
        for (const each of series) await rig.converge(editing(...each.map((one, at) => ({ ...one, name: `e${at}` }))));
        await rig.converge(NONE);
        expect(fs.readFileSync(join(rig.root, PATH)).toString('latin1')).toBe(bytes.toString('latin1'));
      }),
      { seed: 26, numRuns: 150 },
    );
  });
});
