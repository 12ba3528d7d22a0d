/** The schemas of the daemon's own records. Unknown fields pass, so that a field can be added within one format. */
import { createHash } from 'node:crypto';
import { Ajv, type SchemaObject } from 'ajv';
import { UpdateError } from '../contract.js';

export const FORMAT_VERSION = 1;

type Fields = Record<string, SchemaObject>;

const [TEXT, FLAG, COUNT] = [{ type: 'string' }, { type: 'boolean' }, { type: 'integer', minimum: 0 }];
const PATH = { ...TEXT, pattern: '^/.' };
const listOf = (items: SchemaObject): SchemaObject => ({ type: 'array', items });
const byPath = (values: SchemaObject): SchemaObject => ({
  type: 'object',
  propertyNames: PATH,
  additionalProperties: values,
});
const object = (required: Fields, optional: Fields = {}): SchemaObject => ({
  type: 'object',
  required: Object.keys(required),
  properties: { ...required, ...optional },
});
const ref = (name: string): SchemaObject => ({ $ref: name });

const [TEXTS, PATHS] = [listOf(TEXT), listOf(PATH)];
const OWNER = { uid: COUNT, gid: COUNT };
const SERVICE = object({ serviceName: TEXT });

const SCHEMAS = {
  ledger: object(
    {
      created: PATHS,
      certificates: PATHS,
      unitLinks: byPath({ type: ['string', 'null'] }),
      accounts: listOf(
        object(
          { user: TEXT, ownKeys: TEXTS },
          { wroteKeys: FLAG, managed: FLAG, lockedAs: TEXT, sharedFile: object({ path: PATH, created: FLAG }) },
        ),
      ),
    },
    { config: TEXT, originals: byPath(TEXT), waiting: PATHS, strays: PATHS },
  ),
  os: object({
    image: TEXT,
    extensionsImage: TEXT,
    kernelArguments: TEXTS,
    extensions: TEXTS,
    kernelType: { enum: ['default', 'realtime', '64k-pages'] },
    fips: FLAG,
  }),
  changes: listOf(object({ kind: TEXT, path: TEXT, change: TEXT }, { fields: TEXTS, unit: TEXT, user: TEXT })),
  pathState: {
    anyOf: [
      object({ kind: { const: 'absent' } }),
      object(
        { kind: { const: 'file' }, contents: object({ offset: COUNT, length: COUNT }), mode: COUNT, ...OWNER },
        { attributesOf: PATH },
      ),
      object({ kind: { const: 'directory' }, mode: COUNT, ...OWNER }, { attributesOf: PATH }),
      object({ kind: { const: 'link' }, target: TEXT, ...OWNER }),
      object({ kind: { const: 'hardLink' }, target: PATH }),
    ],
  },
  step: object({ path: PATH, before: ref('pathState'), after: ref('pathState') }),
  action: {
    anyOf: [
      object({ type: { const: 'Reload' }, reload: SERVICE }),
      object({ type: { const: 'Restart' }, restart: SERVICE }),
      object({ type: { ...TEXT, not: { enum: ['Reload', 'Restart'] } } }),
    ],
  },
  state: object(
    { ledger: ref('ledger') },
    {
      activation: object({ journal: TEXT, boot: TEXT, tries: COUNT }),
      completed: TEXT,
      lastReboot: object({ config: TEXT, cause: TEXT }),
      reverted: object({ config: TEXT, attempt: TEXT }, { bootFailed: FLAG }),
      trial: TEXT,
      failures: object({ config: TEXT, count: COUNT, reason: TEXT, message: TEXT }),
      bootedOs: ref('os'),
      undone: object({ boot: TEXT, changes: ref('changes') }),
      changedUnits: TEXTS,
      osOnlyReported: FLAG,
    },
  ),
  journal: object(
    {
      ...{ id: TEXT, from: TEXT, target: TEXT, boot: TEXT, force: FLAG },
      plan: object({ changes: ref('changes'), actions: listOf(ref('action')), drain: FLAG, causes: TEXTS }),
      steps: listOf(ref('step')),
      passwords: listOf(object({ user: TEXT, before: TEXT, after: TEXT })),
      record: ref('step'),
      ledger: object({ before: ref('ledger'), after: ref('ledger') }),
    },
    {
      os: object(
        { to: ref('os'), previous: TEXT, dropPackages: TEXTS },
        { kernelArguments: object({ named: TEXTS, foreign: TEXTS }) },
      ),
      discardsPending: FLAG,
      digest: TEXT,
    },
  ),
  guard: object({ config: TEXT, attempt: TEXT, previous: TEXT }),
};

// Each schema is compiled when it is first used.
const ajv = new Ajv({ schemas: SCHEMAS, meta: false, validateSchema: false, strict: false, inlineRefs: false });

export function damaged(
  path: string,
  where = '',
  hint = 'Move it away; docs/daemon.md says what is lost.',
): UpdateError {
  return new UpdateError('StateUnreadable', `${path} is damaged${where && `: ${where}`}`, { hint, retryable: false });
}

/** The JSON parser's own message is left out, since it quotes the text. */
export function parseRecord<T>(schema: 'state' | 'journal' | 'guard', text: string, path: string): T {
  let stored: { version?: unknown } | null = null;
  try {
    stored = JSON.parse(text);
  } catch {
    // Reported below, as a file with no version is.
  }
  if (typeof stored?.version !== 'number') throw damaged(path);
  const { version, ...value } = stored;
  if (version !== FORMAT_VERSION) {
    throw new UpdateError('StateUnreadable', `${path} has format ${version}, and this mcfg reads ${FORMAT_VERSION}`, {
      hint: 'Run the newer mcfg that wrote it.',
      retryable: false,
    });
  }
  if (ajv.validate<T>(schema, value)) return value;
  throw damaged(path, ajv.errorsText(ajv.errors?.slice(0, 1), { dataVar: schema }));
}

/** Enough to notice damage. */
export const digestOf = (data: Buffer | string): string => createHash('sha256').update(data).digest('hex').slice(0, 16);
