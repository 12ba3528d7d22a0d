import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { isError } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import { convertIgnition } from '../../shared/ignition/convert.js';
import { parseIgnition } from '../../shared/ignition/parse.js';
import { decodeIgnitionPayload, parseIgnitionJson } from '../../shared/ignition/payload.js';
import { checkMachineConfig } from '../../shared/render/check.js';
import { checkConfigSet } from '../../shared/render/check-set.js';
import { renderPool } from '../../shared/render/render.js';
import { machineConfig, poolOf } from '../../shared/render/testing/configs.js';
import { casesOf } from './testing/cases.js';

const codes = (diagnostics, severity) => diagnostics.filter((d) => d.severity === severity).map(({ code }) => code);

function convert(raw, to) {
  const parsed = parseIgnition(raw);
  const converted = parsed.config ? convertIgnition(parsed.config, to) : { diagnostics: [] };
  return { answer: converted.config, diagnostics: [...parsed.diagnostics, ...converted.diagnostics] };
}

function translate({ config, raw, rawBase64, encoded }) {
  try {
    const bytes = rawBase64 ? Buffer.from(rawBase64, 'base64') : Buffer.from(raw ?? '');
    return convert(config ?? (encoded ? decodeIgnitionPayload(bytes) : parseIgnitionJson(bytes.toString())), '3.5.0');
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { diagnostics: [{ severity: 'error', message: error.message }] };
  }
}

function validate({ spec }) {
  const config = machineConfig('50-case', spec);
  const diagnostics = [...checkMachineConfig(config), ...checkConfigSet([config], [poolOf('worker')])];
  return { answer: diagnostics.some(isError) ? undefined : 'ok', diagnostics };
}

function merge({ pool, configs, osImageURL, baseOSExtensionsContainerImage = '' }) {
  const defaults = { osImage: osImageURL, extensionsImage: baseOSExtensionsContainerImage };
  const roles = configs.flatMap(({ metadata }) => Object.values(metadata.labels));
  const { rendered, diagnostics } = renderPool({ pool: poolOf(pool, roles), configs, defaults });
  return { answer: rendered && { name: rendered.metadata.name, spec: rendered.spec }, diagnostics };
}

const accepts = (part) => (result) => expect(result.answer).toMatchObject(part);
const reports = (severity, code) => (result) => {
  expect(codes(result.diagnostics, severity)).toContain(code);
  expect(result.answer === undefined).toBe(severity === 'error');
};
const refuses = (code) => reports('error', code);
const warns = (code) => reports('warning', code);
const FILE_A = { storage: { files: [{ path: '/etc/a', mode: 420, contents: { source: 'data:,x' } }] } };
const partition = (fields) => ({ storage: { disks: [{ partitions: [fields] }] } });

/** What each `warn`, `refuse` and `free` case must give. Seeded random cases are judged by their rule alone. */
const PINNED = {
  translate: {
    'version-2.3': accepts(FILE_A),
    'version-2.4': accepts(FILE_A),
    'version-3.6': accepts(FILE_A),
    'v3-enable-old-key': warns('spec2-key'),
    'v2-write-then-append': refuses('lost-append'),
    'v2.1-no-mode': warns('implied-mode'),
    'v2.0-no-mode': warns('implied-mode'),
    'v2-no-contents': warns('empty-source'),
    'v2-undeclared-filesystem': warns('dropped-field'),
    'v2-root-filesystem': warns('dropped-field'),
    'v2-same-path-two-filesystems': warns('repeated-entry'),
    'v3-networkd': warns('spec2-key'),
    'v2-duplicate-dropins-earlier-entry': accepts({
      systemd: { units: [{ dropins: [{ contents: '[Service]\nEnvironment=A=2\n' }] }] },
    }),
    'v2-user-create': warns('dropped-field'),
    'v2-file-beside-link': accepts({ storage: { files: [{ path: '/etc/localtime.bak' }] } }),
    'v2-disk': accepts(partition({ label: 'data', number: 1 })),
    'v2-disk-sectors': accepts(partition({ sizeMiB: 100, startMiB: 1 })),
    'v2-disk-mib': warns('newer-key'),
    'v2-two-config-appends': accepts({
      ignition: { config: { merge: [{ source: 'https://files.example/a' }, { source: 'https://files.example/b' }] } },
    }),
    'v2-unknown-fields': warns('unknown-key'),
    'v3-unknown-fields': warns('unknown-key'),
    'v3-newer-field': warns('newer-key'),
  },
  validate: {
    'duplicate-dropin-v2': refuses('duplicate-entry'),
    'file-and-directory-v2': refuses('path-conflict'),
    'file-under-file-v3': refuses('path-conflict'),
    'source-empty-v2': warns('empty-source'),
    'source-empty-v3': warns('empty-source'),
    'compression-not-gzip': refuses('invalid-gzip'),
    'hash-not-hex': warns('hash-mismatch'),
    'hash-mismatch': warns('hash-mismatch'),
    'unit-name-with-slash': refuses('invalid-unit-name'),
    'odd-kargs-and-image': refuses('invalid-image'),
    'networkd-v2': refuses('no-spec3-form'),
    'other-user-v2': refuses('no-spec3-form'),
    'extensions-unknown-no-config': refuses('unknown-extension'),
  },
  merge: {
    'file-mode-only-v2': refuses('empty-source'),
    'file-owner-id-then-name': refuses('conflicting-fields'),
    'file-without-source': refuses('missing-source'),
    'hash-inherited': warns('stale-hash'),
    'headers-inherited': refuses('conflicting-fields'),
    'append-only': refuses('missing-source'),
    'file-under-earlier-link': refuses('path-conflict'),
    'file-and-unit-same-path': refuses('path-conflict'),
    'dropin-emptied-v2': warns('ignored-override'),
    'unit-unmasked-v2': warns('ignored-override'),
    'one-unsupported-version': accepts({ spec: { config: { storage: { files: [{ path: '/a' }] } } } }),
    'extensions-unknown-no-config': refuses('unknown-extension'),
    'kernel-realtime-then-64k': warns('kernel-type-conflict'),
    'generated-by-other-version': accepts({ spec: { config: { ignition: { version: '3.5.0' } } } }),
    'hash-next-line-1': refuses('odd-kernel-argument'),
    'hash-next-line-2': ({ answer }, upstream) => expect(answer).toEqual(upstream),
    'hash-delete-character': accepts({ spec: { config: { systemd: { units: [{ name: 'a.service' }] } } } }),
  },
  downgrade: {
    'typical-to-3.0': accepts({ ignition: { version: '3.0.0' }, storage: { files: [{ path: '/a' }, { path: '/b' }] } }),
    'spec2-input-to-3.5': accepts({ ignition: { version: '3.5.0' }, storage: { files: [{ overwrite: true }] } }),
    'spec2-input-to-2.2': accepts({ ignition: { version: '2.2.0' }, storage: { files: [{ filesystem: 'root' }] } }),
    'cex-to-3.4': refuses('not-in-version'),
    'tang-advertisement-to-3.3': refuses('not-in-version'),
    'no-source-to-2.2': refuses('not-in-version'),
    'filesystem-prefix-to-2.2': accepts({ storage: { files: [{ filesystem: 'root', path: '/var/database' }] } }),
  },
};

const RUNNERS = { translate, validate, merge, downgrade: ({ config, to }) => convert(config, to) };

describe.each(Object.entries(RUNNERS))('%s', (kind, run) => {
  it.each(casesOf(kind))('$name ($rule)', ({ name, rule, input, expect: expected, error }) => {
    const result = run(input);
    const errors = result.diagnostics.filter(isError);
    if (rule === 'refuse') {
      expect(errors.length).toBeGreaterThan(0);
      for (const { path } of errors) expect(path).toMatch(/^spec\./);
      if (kind === 'merge' || kind === 'validate') for (const { config } of errors) expect(config).toBeTruthy();
    } else if (rule !== 'free') {
      expect(errors.length > 0, JSON.stringify(errors)).toBe(Boolean(error));
      expect(result.answer).toStrictEqual(expected);
    }
    if (!['same', 'correct'].includes(rule) && !name.startsWith('random-')) PINNED[kind][name](result, expected);
  });
});

it('has the docs list each case that upstream accepts and that is refused as harmful', () => {
  const configsOf = ({ spec, configs = [machineConfig('50-case', spec)] }) => configs;
  const refused = ['validate', 'merge'].flatMap((kind) =>
    casesOf(kind)
      .filter(({ input }) => RUNNERS[kind](input).answer)
      .flatMap(({ name, input }) => {
        const roles = configsOf(input).flatMap(({ metadata }) => Object.values(metadata.labels));
        const found = checkConfigSet(configsOf(input), [poolOf('all', roles)], { refusesHarm: true });
        return [...new Set(codes(found, 'error'))].map((code) => `| \`${kind}\` | \`${name}\` | \`${code}\` |`);
      }),
  );
  const page = readFileSync(new URL('../../docs/compatibility.md', import.meta.url), 'utf8');
  expect(page.match(/^\| `(?:validate|merge)` \|.*/gm)).toEqual(refused);
});
