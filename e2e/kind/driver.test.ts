import { expect, it } from 'vitest';
import { chooseScenarios } from './driver.js';

const names = (only?) => chooseScenarios(only).map(({ name }) => name);

it('reads every scenario, and runs the chosen ones between the install and the uninstall', () => {
  expect(names(['uninstall', 'guard'])).toEqual(['install', 'guard', 'uninstall']);
  expect(names()).toEqual(['install', ...Array(7).fill(expect.any(String)), 'uninstall']);
});

it('refuses a misspelt name, and lists the right ones', () => {
  expect(() => names(['gaurd'])).toThrow(expect.objectContaining({ hint: expect.stringContaining('guard') }));
});
