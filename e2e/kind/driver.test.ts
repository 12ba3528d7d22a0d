import { expect, it } from 'vitest';
import { chooseScenarios } from './driver.js';

const names = (only?) => chooseScenarios(only).map(({ name }) => name);

it('reads every scenario, and runs the chosen ones between the install and the uninstall', () => {
  expect(names(['uninstall', 'guard'])).toEqual(['install', 'guard', 'uninstall']);
  expect(names()).toEqual(['install', ...Array(8).fill(expect.any(String)), 'uninstall']);
});

it('reads the scenarios of each folder, and runs them on the cluster of that folder', () => {
  expect(names(['mistakes/late'])).toEqual(['install', 'late']);
  expect(chooseScenarios(['mistakes'])).toHaveLength(6);
  expect(names(['three-masters'])).toEqual(['install', 'broken-static-pods', 'reboot']);
  expect(chooseScenarios(['fleet'])[0].cluster.chartNamespace).toBe('acme-nodes');
});

it('refuses a misspelt name, and lists the right ones', () => {
  expect(() => names(['gaurd'])).toThrow(expect.objectContaining({ hint: expect.stringContaining('guard') }));
});
