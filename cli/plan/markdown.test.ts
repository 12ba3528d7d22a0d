import { expect, it } from 'vitest';
import { planMarkdown } from './markdown.js';

const many = (length, make) => Array.from({ length }, (_, index) => make(index));
const change = (path, fields = {}) => ({ kind: 'file', path, change: 'added', details: [], diff: '+x', ...fields });
const pool = (name, fields = {}) => ({
  name,
  nodes: 1,
  actions: ['Reboot'],
  steps: ['Reboot'],
  causes: ['why'],
  changes: [],
  moves: [],
  blockedDrains: [],
  pace: [],
  beyondGuard: [],
  notes: [],
  ...fields,
});
const markdown = (fields) =>
  planMarkdown({
    unknown: [],
    pools: [pool('worker')],
    reboots: 1,
    waves: 1,
    notes: [],
    diagnostics: [],
    ...fields,
  }).join('\n');
const warning = (message) => ({ severity: 'warning', code: 'a', message });

const long = '`\u0001😀'.repeat(400);
const EXCESSES = {
  warnings: { diagnostics: many(900, (index) => warning(`${index} ${'w'.repeat(100)}`)) },
  'one warning': { diagnostics: [warning(long.repeat(100))] },
  unknown: { unknown: many(100, () => ({ what: long, change: 'removed', why: long, pools: ['a'] })) },
  policy: { suggestedPolicy: { pools: [], restarts: [], onlyWritten: [long], object: many(100, () => long) } },
  notes: { notes: many(100, () => long) },
  pools: { pools: many(100, (index) => pool(`${index}`, { causes: [long], steps: [long], notes: [long] })) },
  changes: { pools: [pool('a', { changes: many(3000, (index) => change(`/etc/${index}`)) })] },
  lines: {
    pools: [pool('a', { changes: many(12, (index) => change(index + long, { diff: `+${long}\n`.repeat(20) })) })],
  },
};
const { warnings, unknown, notes, pools, lines } = EXCESSES;

it.each([
  ...Object.entries(EXCESSES),
  ['everything', { ...warnings, ...unknown, ...notes, pools: [...lines.pools, ...pools.pools] }],
])('fits in a comment, with every fence closed, given too much of: %s', (_, fields) => {
  const text = markdown(fields);
  expect(Buffer.byteLength(text)).toBeLessThan(65_536);
  expect(text.match(/^```+diff$/gm)?.length).toBe(text.match(/^```+$/gm)?.length);
  expect(text).toContain('1 reboot in 1 wave.');
  expect(text).not.toMatch(/\p{Cs}/u);
});

it('keeps the errors and the failed limit when it cuts, and counts what it left out', () => {
  const diagnostics = [...warnings.diagnostics, { ...warning('fatal'), severity: 'error' }];
  const text = markdown({ ...notes, diagnostics, overLimit: { limit: 'None', pools: ['worker'] } });
  expect(text).toContain('- error: fatal');
  expect(text).toContain('More disruption than');
  expect(text).toContain(`Too long to show: ${901 - text.match(/^- (warning|error)/gm).length} more problems.`);
});

it("keeps users' text from becoming Markdown", () => {
  const path = '/etc/<b>|@x';
  const text = markdown({ pools: [pool('a', { causes: [path], changes: [change(path, { diff: '+```' })] })] });
  expect(text).toContain('| Reboot | /etc/\\<b\\>\\|\\@x |');
  expect(text).toContain('````diff\n+```\n````');
});
