import { expect, it } from 'vitest';
import { PoolAnnotation } from '../../shared/api/names.js';
import { pool } from '../../shared/status/testing/cluster-objects.js';
import { suggestFor } from '../cluster/suggest.js';
import { undoTarget } from './undo-target.js';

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
