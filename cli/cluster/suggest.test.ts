import { execa } from 'execa';
import { expect, it } from 'vitest';
import { suggestFor } from './suggest.js';

it('keeps each word one word when a shell reads it', async () => {
  const words = ["it's", 'two words', '$HOME', '*', ''];
  const { stdout } = await execa('sh', ['-c', `printf '%s\\n' ${suggestFor({}).mcfg(...words)} end`]);
  expect(stdout.split('\n')).toEqual(['mcfg', ...words, 'end']);
});

it('points at the cluster, or the dump, that was read', () => {
  expect(suggestFor({ context: 'prod' }).mcfg('prune')).toBe('mcfg prune --context prod');
  expect(suggestFor({ context: 'prod' }).kubectl('get', 'mcp')).toBe('kubectl --context prod get mcp');
  expect(suggestFor({ from: 'dump.yaml' }).reading('status')).toBe('mcfg status --from dump.yaml');
});
