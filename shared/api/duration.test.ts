import { expect, it } from 'vitest';
import { parseDuration } from './duration.js';

it.each([
  ['0', 0],
  ['500ms', 500],
  ['1.5s', 1500],
  ['1h30m', 5_400_000],
  ['', undefined],
  ['10', undefined],
  ['-1s', undefined],
  ['1d', undefined],
  ['5 m', undefined],
])('reads %j as %s', (text, milliseconds) => {
  expect(parseDuration(text)).toBe(milliseconds);
});
