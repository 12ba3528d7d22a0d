import { describe, expect, it } from 'vitest';
import { isError } from '../../shared/diagnostic.js';
import { readDisk } from '../../shared/disk/read.js';
import { planUpdate } from '../../shared/update/plan.js';
import { checkReconcilable } from '../../shared/update/reconcilable.js';
import { casesOf, configsOf } from './testing/cases.js';

/** The warnings of each `free` case. All of them are accepted. */
const FREE = {
  'file-append-unchanged': [],
  'directory-added': [],
  'directory-removed': [],
  'directory-empty-list': [],
  'directory-reordered': [],
  'link-added': [],
  'link-one-removed': [],
  'luks-added': ['new-nodes-only'],
  'ignition-merge-added': ['new-nodes-only'],
  'ssh-keys-emptied': [],
  'other-user-kept-key-changed': [],
};

describe('reconcilable', () => {
  it.each(casesOf('reconcilable'))('$name ($rule)', ({ name, rule, input, error }) => {
    const found = checkReconcilable(...configsOf(input), input.overrides);
    if (rule === 'free') {
      expect(found.map(({ code }) => code)).toEqual(FREE[name]);
      expect(found.some(isError)).toBe(false);
    } else if (rule === 'refuse' || error) {
      expect(found).toContainEqual(
        expect.objectContaining({ severity: 'error', config: 'new', path: expect.stringMatching(/^spec\./) }),
      );
    } else {
      expect(found).toEqual([]);
    }
  });
});

describe('disruption', () => {
  it.each(casesOf('disruption'))('$name ($rule)', ({ input, expect: expected }) => {
    const { actions, drain } = planUpdate(...configsOf(input).map(readDisk), { policy: input.policy });
    expect({ actions, drain }).toEqual(expected);
  });
});
