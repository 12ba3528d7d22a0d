import { expect, it } from 'vitest';
import { PoolAnnotation } from '../../shared/api/names.js';
import { node, pool, source } from '../../shared/status/testing/cluster-objects.js';
import { historyOf, pinAdvice, undoTarget } from './revisions.js';
import { suggestFor } from './suggest.js';

const worker = (options?) => pool('worker', { a: [], b: [], c: [] }, options);
const pinnedTo = (name) => worker({ annotations: { [PoolAnnotation.pinnedConfig]: name } });
const choose = (from, to?) => undoTarget(from, to, suggestFor({})).name;

it('goes back one revision, and one more each time', () => {
  expect([choose(worker()), choose(pinnedTo('b'))]).toEqual(['b', 'a']);
  expect(() => choose(pinnedTo('a'))).toThrow('no earlier revision');
});

it('takes a number or a name', () => {
  expect([choose(worker(), '1'), choose(pinnedTo('a'), 'b')]).toEqual(['a', 'b']);
  expect(() => choose(worker(), '9')).toThrow('no revision "9"');
});

it("refuses a pool whose controller is upstream's, which would ignore the pin", () => {
  expect(() => choose({ ...worker(), status: {} })).toThrow('no history');
});

const failed = { node: 'n', check: 'Ready is False' };

/** A pool whose revisions, oldest first, have these marks. */
function marked(marks, annotations = {}) {
  const made = pool('worker', Object.fromEntries(Object.keys(marks).map((name) => [name, []])), { annotations });
  for (const revision of made.status.revisions) Object.assign(revision, marks[revision.name]);
  return made;
}

it.each([
  ['a failed one', { a: { ran: true }, b: { failed }, c: { ran: true } }, 'a'],
  ['one that no node ran', { a: { ran: true }, b: { ran: false }, c: { failed } }, 'a'],
  ['one that ran on some nodes and failed on another', { a: {}, b: { ran: true, failed }, c: {} }, 'a'],
  ['nothing once the sources are back from a failure', { a: {}, b: { failed }, c: { ran: true, rollback: true } }, 'c'],
])('passes over %s', (_, marks, expected) => {
  expect(choose(marked(marks))).toBe(expected);
});

it('passes over a revision that holds the change which halted another', () => {
  expect(choose(worker({ status: { halt: { config: 'c', alsoStops: ['b'], ...failed } } }))).toBe('a');
});

it('goes to a failed revision only when told which', () => {
  const onlyFailed = marked({ a: { failed }, b: { ran: true } });
  expect(() => choose(onlyFailed)).toThrow('no earlier revision that nodes ran well');
  expect(choose(onlyFailed, '1')).toBe('a');
});

it('suggests releasing a pin only if the sources do not render to a failed revision', () => {
  const advice = (marks) => pinAdvice(marked(marks, { [PoolAnnotation.pinnedConfig]: 'a' }), suggestFor({}));
  expect(advice({ a: {}, b: {} })).toContain('mcfg rollout unpin mcp/worker');
  expect(advice({ a: {}, b: { failed } })).not.toContain('mcfg');
});

it("tells upstream's history from the rendered configs, with or without their owners", () => {
  const [old, undone, completed] = ['a', 'b', 'c'].map((digit, day) => {
    const config = source(`rendered-worker-${digit.repeat(32)}`, { path: `/etc/${digit}` });
    config.metadata.creationTimestamp = `2026-01-0${day + 1}T00:00:00Z`;
    return config;
  });
  const upstream = pool('worker', { [undone.metadata.name]: [source('00-base')] });
  upstream.status = {
    configuration: { name: completed.metadata.name, source: [{ name: '00-base' }, { name: '50-c' }] },
  };
  const configs = [completed, source(`rendered-worker-gpu-${'d'.repeat(32)}`), undone, old];

  expect(historyOf(upstream, { configs, nodes: [node('n', completed.metadata.name)] }).revisions).toMatchObject([
    { name: old.metadata.name, paths: undefined },
    { name: completed.metadata.name, nodes: 1, paths: ['/etc/a', '/etc/c'] },
    { name: undone.metadata.name, target: true, paths: ['/etc/b', '/etc/c'], changes: { removed: ['50-c'] } },
  ]);
});
