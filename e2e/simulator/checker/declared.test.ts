import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { declaredBy } from './declared.js';

const read = (config, spec = {}) => declaredBy({ metadata: { name: 'x' }, spec: { config, ...spec } });
const textOf = (...files) => read({ storage: { files } }).entries.get('/a')?.contents.toString();
const file = (source, more = {}) => ({ path: '/a', contents: { source }, ...more });

it('decodes every form of contents', () => {
  expect(textOf(file('data:,a%20%C3%A9+,é'))).toBe('a é+,é');
  expect(textOf(file('data:text/plain;charset=utf-8;base64,aGk%3D'))).toBe('hi');
  const source = `data:;base64,${gzipSync('zipped').toString('base64')}`;
  expect(textOf({ path: '//a/', mode: null, contents: { source, compression: 'gzip' } })).toBe('zipped');
  expect(() => textOf(file('https://example.com/a'))).toThrow('no data URL');
});

it('appends as each spec does, and leaves alone what is appended to a file of the OS', () => {
  expect(textOf(file('data:,1'), file('data:,2'), file('data:,3', { append: true }))).toBe('23');
  expect(textOf(file('data:,1', { append: [{ source: 'data:,2' }] }))).toBe('12');
  expect(textOf(file('data:,1', { append: true }))).toBeUndefined();
  expect(textOf({ path: '/a', append: [{ source: 'data:,2' }] })).toBeUndefined();
});

it('reads units, masks, keys and kernel arguments', () => {
  const units = [
    { name: 'a.service', mask: true },
    { name: 'a.service', contents: 'late' },
    { name: 'b.service', enable: true, dropins: [{ name: 'c.conf', contents: 'c' }] },
  ];
  const users = [{ name: 'core', sshAuthorizedKeys: ['one\ntwo '] }];
  const declared = read({ systemd: { units }, passwd: { users } }, { kernelArguments: ['a b="c d"'] });
  expect(Object.fromEntries(declared.entries)).toMatchObject({
    '/etc/systemd/system/a.service': { kind: 'link', target: '/dev/null' },
    '/etc/systemd/system/b.service.d/c.conf': { contents: Buffer.from('c'), mode: 0o644 },
  });
  expect([...declared.enabled]).toEqual([['b.service', true]]);
  expect(declared.sshKeys.map(({ key }) => key)).toEqual(['one', 'two']);
  expect(declared.kernelArguments).toEqual(['a', 'b="c d"']);
});
