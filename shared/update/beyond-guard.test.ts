import { expect, it } from 'vitest';
import { beyondGuard } from './beyond-guard.js';

const file = (path, more = {}) => ({ kind: 'file', path, change: 'added', ...more });

it.for([
  [file('/etc/fstab'), '/etc/fstab'],
  [file('/etc/systemd/system/timers.target'), 'timers.target'],
  [file('/etc/systemd/system/a.service', { unit: 'a.service' }), 'what a.service does'],
  [{ kind: 'password', path: '/etc/shadow', change: 'added', user: 'core' }, 'password of core'],
  [{ kind: 'osImage', path: 'osImageURL', change: 'modified' }, 'console'],
])('names %j', ([change, expected]) => {
  expect(beyondGuard([change, change])).toEqual([expect.stringContaining(expected)]);
});

it('says nothing of an ordinary file or drop-in', () => {
  expect(
    beyondGuard([file('/etc/fstab.bak'), file('/etc/systemd/system/a.service.d/1.conf', { unit: 'a.service' })]),
  ).toEqual([]);
});
