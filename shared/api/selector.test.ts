import { expect, it } from 'vitest';
import { matchesSelector, poolSelects } from './selector.js';

const expression = (operator, values, key = 'role') => ({ matchExpressions: [{ key, operator, values }] });

it.each([
  [{ matchLabels: { role: '' } }, { role: '' }, true],
  [{ matchLabels: { role: '' } }, {}, false],
  [expression('In', ['a', 'b']), { role: 'b' }, true],
  [expression('In', ['a']), undefined, false],
  [expression('NotIn', ['a']), {}, true],
  [expression('NotIn', ['a']), { role: 'a' }, false],
  [expression('Exists'), { role: '' }, true],
  [expression('Exists', undefined, 'constructor'), {}, false],
  [expression('DoesNotExist'), { role: '' }, false],
  [expression('Misspelt'), {}, false],
])('%j against %j is %s', (selector, labels, matches) => {
  expect(matchesSelector(selector, labels)).toBe(matches);
});

it('lets an empty selector match everything for a budget, and nothing for a pool', () => {
  expect([matchesSelector({}, { a: 'b' }), poolSelects({}, { a: 'b' })]).toEqual([true, false]);
});
