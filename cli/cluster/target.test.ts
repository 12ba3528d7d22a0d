import { expect, it } from 'vitest';
import { parseTarget } from './target.js';

const ANY = ['mcp', 'node', 'mc'];

it.each([
  ['mcp/worker', 'mcp', 'worker'],
  ['MachineConfigPools/worker', 'mcp', 'worker'],
  ['nodes/ip-10-0-1-1.ec2.internal', 'node', 'ip-10-0-1-1.ec2.internal'],
  ['machineconfig.machineconfiguration.openshift.io/50-ntp', 'mc', '50-ntp'],
])('reads %s', (text, kind, name) => {
  expect(parseTarget(text, ANY)).toEqual({ kind, name });
});

it('takes a bare name only where one kind fits', () => {
  expect(parseTarget('worker', ['mcp'])).toEqual({ kind: 'mcp', name: 'worker' });
  expect(() => parseTarget('worker', ANY)).toThrow('which object "worker" means');
});

it.each(['', 'mcp/', 'mcp/a/b', 'mcp/..', 'pod/a', 'node/a'])('refuses "%s" for a pool', (text) => {
  expect(() => parseTarget(text, ['mcp'])).toThrow(expect.objectContaining({ hint: 'Give mcp/NAME.' }));
});
