import { expect, it } from 'vitest';
import { recordRender } from './revisions.js';
import { NOW, pool, secondsLater } from './testing/objects.js';

const source = (generation, name = '50-x') => ({ metadata: { name, uid: name, generation } });

/** The record after each `[rendered, sources]` in turn, a second apart, in a pool that upstream left on A. */
function after(renders, facts) {
  return renders.reduce(
    (status, [rendered, sources], second) =>
      recordRender(pool({ target: 'A', status }), {
        rendered,
        sources,
        find: (name) => ({ metadata: { name } }),
        inUse: () => false,
        now: secondsLater(second),
        ...facts,
      }),
    {},
  );
}
const summary = ({ revisions }) => revisions.map(({ revision, name, rollback }) => [revision, name, rollback]);

it("starts from upstream's target, and moves a config that returns to the end", () => {
  expect(
    summary(
      after([
        ['B', [source(1)]],
        ['A', []],
      ]),
    ),
  ).toEqual([
    [2, 'B', undefined],
    [3, 'A', true],
  ]);
});

it('records a new generation that renders the same, without a new revision', () => {
  const { revisions } = after([
    ['B', [source(1)]],
    ['B', [source(2)]],
  ]);
  expect(revisions.at(-1)).toMatchObject({ revision: 2, since: NOW.toISOString(), sources: [{ generation: 2 }] });
});

it('records what a failed render read, but in no revision', () => {
  const record = after([
    ['B', [source(1)]],
    [undefined, [source(2)]],
  ]);
  expect(record.observedSources).toMatchObject([{ generation: 2 }]);
  expect(record.revisions.at(-1).sources).toMatchObject([{ generation: 1 }]);
});

it('restarts the settle time only for a change', () => {
  const record = after([
    ['B', [source(1)]],
    ['C', [source(2)]],
    ['C', [source(2)]],
  ]);
  expect(record.sourcesChangedAt).toBe(secondsLater(1).toISOString());
});

it('drops old revisions rather than outgrow the API server, but never one in use', () => {
  const many = Array.from({ length: 2500 }, (_, index) => source(1, `c${index}`));
  const record = after(
    [...'BCDEF'].map((name) => [name, many]),
    { inUse: (name) => name === 'B' },
  );
  expect(record.revisions.map(({ name }) => name)).toEqual(['B', 'E', 'F']);
});
