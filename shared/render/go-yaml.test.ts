import { expect, it } from 'vitest';
import { writeGoYaml } from './go-yaml.js';

// Corners that the conformance cases do not reach. The answers were recorded from go-yaml 2.4.
it.each([
  ['2024-02-29', '"2024-02-29"\n'],
  ['2023-02-29', '2023-02-29\n'],
  ['2024-1-2 3:4:5', '"2024-1-2 3:4:5"\n'],
  ['2024-1-2T3:4:5', '2024-1-2T3:4:5\n'],
  ['0x_ff', '"0x_ff"\n'],
  ['0xffffffffffffffffff', '0xffffffffffffffffff\n'],
  ['1e999', '1e999\n'],
  ['.5_0', '".5_0"\n'],
  ['._5', '._5\n'],
  ['<<', '<<\n'],
  ['0b-1', '"0b-1"\n'],
  ['1:30', '"1:30"\n'],
  ['-', "'-'\n"],
  ['-a', '-a\n'],
  ['a:', "'a:'\n"],
  ['...x', "'...x'\n"],
  ["it's: x", "'it''s: x'\n"],
  ['a\u2028b', "'a\u2028  b'\n"],
  ['a\u2028 b', '"a\\L b"\n'],
  ['\ufeffa b', '"\\uFEFF\\x61\\x20\\x62"\n'],
  ['a\u00a0b', 'a\u00a0b\n'],
  ['a\t\u00a0😀', '"a\\t\u00a0\\U0001F600"\n'],
  ['\n', '|2+\n\n'],
  [' a\nb', '|2-\n   a\n  b\n'],
  ['a\n\n', '|+\n  a\n\n'],
  ['a\n\u2029', '|+\n  a\n\u2029'],
  [
    'word word word word word word word word word word word word word word word word word  end',
    'word word word word word word word word word word word word word word word word\n  word  end\n',
  ],
  [
    "'word word word word word word word word word word word word word word word word word end",
    "'''word word word word word word word word word word word word word word word word\n  word end'\n",
  ],
  [
    '\tword word word word word word word word word word word word word word word ab  end',
    '"\\tword word word word word word word word word word word word word word word ab\n  \\ end"\n',
  ],
])('writes %j as go-yaml does', (text, expected) => {
  const pieces = [];
  writeGoYaml({ k: text }, (piece) => pieces.push(piece));
  expect(pieces.join('')).toBe(`k: ${expected}`);
});
