import { expect, it } from 'vitest';
import { GENERATOR_SUBJECTS, parseSubject } from './subject.js';

const ANY = ['mcp', 'node', 'mc', ...GENERATOR_SUBJECTS];

it.each([
  ['mcp/worker', 'mcp', 'worker'],
  ['MachineConfigPools/worker', 'mcp', 'worker'],
  ['nodes/ip-10-0-1-1.ec2.internal', 'node', 'ip-10-0-1-1.ec2.internal'],
  ['ctrcfg/pids', 'containerruntimeconfig', 'pids'],
  ['nodes.config.openshift.io/cluster', 'node.config', 'cluster'],
  ['machineconfig.machineconfiguration.openshift.io/50-ntp', 'mc', '50-ntp'],
])('reads %s', (text, kind, name) => {
  expect(parseSubject(text, ANY)).toEqual({ kind, name });
});

it('takes a bare name only where one kind fits', () => {
  expect(parseSubject('worker', ['mcp'])).toEqual({ kind: 'mcp', name: 'worker' });
  expect(() => parseSubject('worker', ANY)).toThrow('which object "worker" means');
});

it.each(['', 'mcp/', 'mcp/a/b', 'mcp/..', 'pod/a', 'node/a'])('refuses "%s" for a pool', (text) => {
  expect(() => parseSubject(text, ['mcp'])).toThrow(expect.objectContaining({ hint: 'Give mcp/NAME.' }));
});
