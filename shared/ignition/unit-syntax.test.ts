import { expect, it } from 'vitest';
import { scanUnit } from './unit-syntax.js';

it.each([
  ['a byte order mark before the first section', '\ufeff[Unit]\nA=b\n', undefined],
  ['blanks after a section name', '[Unit] \u00a0\r\n\n  A=b\n', undefined],
  ['a byte order mark after a section name', '[Unit]\ufeff\nA=b\n', 'line 1 has text after the section name'],
  [
    'a byte order mark on a line of its own',
    '[Unit]\n\ufeff\n',
    'line 2 is neither a section, a comment nor Key=value',
  ],
])('judges %s as Ignition does', (_, text, fault) => {
  expect(scanUnit(text).fault).toBe(fault);
});
