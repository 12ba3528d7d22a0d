import { flag, identity, integer, keyedBy, type ListRule, listOf, object, shape, since, text } from './fields.js';
import type { JsonObject } from './types.js';

const textSet = listOf(text, { key: String });
const textList = listOf(text);
const verification = object({ hash: text });

const httpHeaders = since(
  1,
  listOf(object({ name: identity, value: text }), { ...keyedBy('name'), removes: ({ value }) => value === undefined }),
);
const resource = { compression: text, httpHeaders, source: text, verification };
const contents = object({ ...resource, compression: { ...text, describes: 'source' } });
const reference = object({ ...resource, compression: since(1, text, '') });
const references = listOf(reference, keyedBy('source'));

const owner = object({ id: integer, name: text });
const node = { group: owner, overwrite: flag, path: identity, user: owner };
const byPath: ListRule = { ...keyedBy('path'), group: 'paths' };

const partition = object({
  guid: text,
  label: text,
  number: { ...integer, zeroIsUnset: true },
  resize: since(2, flag, false),
  shouldExist: flag,
  sizeMiB: integer,
  startMiB: integer,
  typeGuid: text,
  wipePartitionEntry: flag,
});

function partitionKey(item: unknown): string {
  const { number, label } = item as JsonObject;
  return number ? `number ${number}` : `label ${label ?? ''}`;
}

const disk = object({ device: identity, partitions: listOf(partition, { key: partitionKey }), wipeTable: flag });

const filesystem = object({
  device: identity,
  format: text,
  label: text,
  mountOptions: since(1, textList),
  options: textList,
  path: text,
  uuid: text,
  wipeFilesystem: flag,
});

const luks = object({
  cex: since(5, object({ enabled: flag }), { enabled: false }),
  clevis: object({
    custom: object({ config: text, needsNetwork: flag, pin: text }),
    tang: listOf(object({ advertisement: since(4, text, ''), thumbprint: text, url: identity }), keyedBy('url')),
    threshold: integer,
    tpm2: flag,
  }),
  device: text,
  discard: since(4, flag, false),
  keyFile: object(resource),
  label: text,
  name: identity,
  openOptions: since(4, textSet),
  options: textList,
  uuid: text,
  wipeVolume: flag,
});

const raid = object({ devices: textSet, level: text, name: identity, options: textList, spares: integer });

const shouldExist = since(2, flag, true);

const user = object({
  gecos: text,
  groups: textSet,
  homeDir: text,
  name: identity,
  noCreateHome: flag,
  noLogInit: flag,
  noUserGroup: flag,
  passwordHash: text,
  primaryGroup: text,
  shell: text,
  shouldExist,
  sshAuthorizedKeys: textSet,
  system: flag,
  uid: integer,
});

const group = object({ gid: integer, name: identity, passwordHash: text, shouldExist, system: flag });

const unit = object({
  contents: text,
  dropins: listOf(object({ contents: text, name: identity }), keyedBy('name')),
  enabled: flag,
  mask: flag,
  name: identity,
});

const kernelArguments = listOf(text, { key: String, group: 'arguments' });

export const SPEC3 = shape({
  ignition: object({
    config: object({ merge: references, replace: reference }),
    proxy: since(1, object({ httpProxy: text, httpsProxy: text, noProxy: textSet })),
    security: object({ tls: object({ certificateAuthorities: references }) }),
    timeouts: object({ httpResponseHeaders: integer, httpTotal: integer }),
    version: text,
  }),
  kernelArguments: since(3, object({ shouldExist: kernelArguments, shouldNotExist: kernelArguments })),
  passwd: object({ groups: listOf(group, keyedBy('name')), users: listOf(user, keyedBy('name')) }),
  storage: object({
    directories: listOf(object({ ...node, mode: integer }), byPath),
    disks: listOf(disk, keyedBy('device')),
    files: listOf(object({ ...node, append: listOf(contents), contents, mode: integer }), byPath),
    filesystems: listOf(filesystem, keyedBy('device')),
    links: listOf(object({ ...node, hard: flag, target: text }), byPath),
    luks: since(2, listOf(luks, keyedBy('name'))),
    raid: listOf(raid, keyedBy('name')),
  }),
  systemd: object({ units: listOf(unit, keyedBy('name')) }),
});
