import { chmodSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { machineConfig } from '../base-objects.js';
import { lookOnNode } from '../node-files.js';
import { check } from './check.js';
import { messages, Story } from './testing/histories.js';

const UNIT = { name: 'x.service', enabled: true, contents: '[Install]\nWantedBy=multi-user.target\n' };
const CONFIGS = new Map([
  ['a', machineConfig('a', { files: { '/etc/old': 'old' }, kernelArguments: ['old'] })],
  [
    'b',
    machineConfig('b', { files: { '/opt/new': 'new' }, units: [UNIT], kernelArguments: ['new'], osImageURL: 'os:b' }),
  ],
]);
const nothing = { events: [], stored: [], configs: CONFIGS, disks: new Map(), machines: [] };

describe('the disk rule', () => {
  let root;
  let booted;
  const at = (path) => join(root, path);
  const judged = (story = new Story({ size: 1 }).target('n0').finish('n0')) =>
    messages(
      check({
        ...nothing,
        events: story.events,
        disks: new Map([['n0', { look: (path) => lookOnNode(root, path), ...booted }]]),
      }),
    );

  beforeEach(() => {
    root = mkdtempSync(join(tmpdir(), 'mcfg-checker-'));
    booted = { bootedKernelArguments: ['root=/dev/vda', 'new'], bootedImage: 'os:b' };
    mkdirSync(at('var/opt'), { recursive: true });
    mkdirSync(at('etc/systemd/system/multi-user.target.wants'), { recursive: true });
    symlinkSync('/var/opt', at('opt'));
    symlinkSync('/etc/systemd/system/x.service', at('etc/systemd/system/multi-user.target.wants/x.service'));
    for (const [path, text] of [
      ['var/opt/new', 'new'],
      ['etc/systemd/system/x.service', UNIT.contents],
    ]) {
      writeFileSync(at(path), text);
      chmodSync(at(path), 0o644);
    }
  });
  afterEach(() => rmSync(root, { recursive: true }));

  it('accepts a disk that equals its config, following links inside the root', () => {
    expect(judged()).toEqual([]);
  });

  it.each([
    ['/opt/new has other contents', () => writeFileSync(at('var/opt/new'), 'edited')],
    ['/opt/new has mode 600, not 644', () => chmodSync(at('var/opt/new'), 0o600)],
    ['/opt/new is missing', () => rmSync(at('var/opt/new'))],
    ['x.service is not enabled', () => rmSync(at('etc/systemd/system/multi-user.target.wants/x.service'))],
    ['it did not boot with new', () => booted.bootedKernelArguments.pop()],
    ['it still boots with old', () => booted.bootedKernelArguments.push('old')],
    ['it did not boot the image os:b', () => Object.assign(booted, { bootedImage: 'os:a' })],
    [
      '/etc/old is left from an earlier config',
      () => {
        writeFileSync(at('etc/old'), 'old');
        chmodSync(at('etc/old'), 0o644);
      },
    ],
  ])('finds that %s', (difference, spoil) => {
    spoil();
    expect(judged()).toEqual([`n0 says Done on b, but ${difference}`]);
  });

  it('does not judge a node that admits to differing', () => {
    rmSync(at('var/opt/new'));
    expect(judged(new Story({ size: 1 }).target('n0').finish('n0').node('n0', { state: 'Degraded' }))).toEqual([]);
  });
});

describe('the sources rule', () => {
  const judged = (rendered, found) =>
    messages(check({ ...nothing, stored: [{ name: 'x', rendered, written: '7', found }] }));

  it('catches a write to a source or a rendered config', () => {
    expect(judged(false, '7')).toEqual([]);
    expect(judged(false, '9')).toEqual(['x went from resourceVersion 7 to 9']);
    expect(judged(true, '9')).toHaveLength(1);
  });

  it('lets only a rendered config be deleted', () => {
    expect(judged(true, undefined)).toEqual([]);
    expect(judged(false, undefined)).toEqual(['x was deleted']);
  });
});

it('reports a crash, even though the process was restarted', () => {
  const events = [{ at: 5, type: 'crash', component: 'the controller', message: 'boom' }];
  expect(check({ ...nothing, events })).toEqual([{ rule: 'crash', at: 5, message: 'the controller crashed: boom' }]);
});
