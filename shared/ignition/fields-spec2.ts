import { type Field, flag, identity, integer, listOf, object, shape, since, text } from './fields.js';

// Most spec 2 fields cannot tell a zero value from none.
const plainText = { ...text, zeroIsUnset: true };
const plainInteger = { ...integer, zeroIsUnset: true };
const plainFlag = { ...flag, zeroIsUnset: true };
const textList = listOf(text);

const resource = {
  httpHeaders: since(4, listOf(object({ name: identity, value: { ...text, implied: { value: '' } } }))),
  source: text,
  verification: object({ hash: text }),
};
const reference = object(resource);

const owner = {
  ...object({ id: { ...integer, implied: { value: 0, until: 0 } }, name: since(1, plainText) }),
  implied: { value: { id: 0 }, until: 0 },
};
const node = { filesystem: plainText, group: owner, overwrite: since(2, flag), path: identity, user: owner };
const mode = { ...integer, implied: { value: 0, until: 1 } };

const partition = object({
  guid: since(1, plainText),
  label: plainText,
  number: plainInteger,
  shouldExist: since(3, flag),
  size: plainInteger,
  sizeMiB: since(3, integer),
  start: plainInteger,
  startMiB: since(3, integer),
  typeGuid: plainText,
  wipePartitionEntry: since(3, plainFlag),
});

const mount = object({
  create: object({ force: plainFlag, options: textList }),
  device: identity,
  format: plainText,
  label: since(1, text),
  options: since(1, textList),
  uuid: since(1, text),
  wipeFilesystem: since(1, plainFlag),
});

/** Under `create` from 2.0, and on the user itself from 2.1. */
export const ACCOUNT_FIELDS = {
  gecos: plainText,
  groups: textList,
  homeDir: plainText,
  noCreateHome: plainFlag,
  noLogInit: plainFlag,
  noUserGroup: plainFlag,
  primaryGroup: plainText,
  shell: plainText,
  system: plainFlag,
  uid: integer,
};

const accountFieldsOnUser = Object.entries<Field>(ACCOUNT_FIELDS).map(([name, field]) => [name, since(1, field)]);
const user = object({
  ...(Object.fromEntries(accountFieldsOnUser) as typeof ACCOUNT_FIELDS),
  create: object(ACCOUNT_FIELDS),
  name: identity,
  passwordHash: text,
  sshAuthorizedKeys: textList,
});

const dropins = listOf(object({ contents: text, name: identity }));

export const SPEC2 = shape({
  ignition: object({
    config: object({ append: listOf(reference), replace: reference }),
    proxy: since(4, object({ httpProxy: plainText, httpsProxy: plainText, noProxy: textList })),
    security: since(2, object({ tls: object({ certificateAuthorities: listOf(reference) }) })),
    timeouts: since(1, object({ httpResponseHeaders: integer, httpTotal: integer })),
    version: text,
  }),
  networkd: object({ units: listOf(object({ contents: text, dropins: since(2, dropins), name: identity })) }),
  passwd: object({
    groups: listOf(object({ gid: integer, name: identity, passwordHash: plainText, system: plainFlag })),
    users: listOf(user),
  }),
  storage: object({
    directories: since(1, listOf(object({ ...node, mode }))),
    disks: listOf(object({ device: identity, partitions: listOf(partition), wipeTable: plainFlag })),
    files: listOf(
      object({ ...node, append: since(2, plainFlag), contents: object({ ...resource, compression: plainText }), mode }),
    ),
    filesystems: listOf(object({ mount, name: identity, path: text })),
    links: since(1, listOf(object({ ...node, hard: plainFlag, target: plainText }))),
    raid: listOf(
      object({
        devices: textList,
        level: plainText,
        name: identity,
        options: since(2, textList),
        spares: plainInteger,
      }),
    ),
  }),
  systemd: object({
    units: listOf(
      object({ contents: text, dropins, enable: flag, enabled: since(1, flag), mask: flag, name: identity }),
    ),
  }),
});
