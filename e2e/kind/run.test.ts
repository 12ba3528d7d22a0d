import { expect, it } from 'vitest';
import { chooseScenarios } from './run.js';

const ids = (only?) => chooseScenarios(only).map(({ id }) => id);

it('runs chosen scenarios after the install and those that they need', () => {
  expect(ids(['guard'])).toEqual(['install', 'guard']);
  expect(ids(['daemon-update', 'drift'])).toEqual(['install', 'restart', 'drift', 'reboot', 'daemon-update']);
  expect(ids().at(-1)).toBe('uninstall');
});

it('refuses a misspelt name, and lists the right ones', () => {
  expect(() => ids(['gaurd'])).toThrow(expect.objectContaining({ hint: expect.stringContaining('guard') }));
});
