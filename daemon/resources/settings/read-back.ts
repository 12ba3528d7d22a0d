/** Whether what the config's known files say is in force. A message names a setting and its cause, never a value. */

import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Disk } from '../../../shared/disk/model.js';
import { isWithin } from '../../../shared/disk/paths.js';
import { effectiveSettings, parseKubeletConf } from '../../../shared/generators/kubelet/conf.js';
import type { Host } from '../../host/host.js';
import { askSshd, SSHD_CONFIG, sshdLines } from '../../os/sshd.js';
import { show } from '../../os/systemd.js';
import { filesAmong } from '../../os/unit-files.js';
import { type Inspection, reportNotInForce } from '../resource.js';
import { filesOfKind, knownOn, textOf } from './known.js';

const BUNDLES = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/ca-trust/extracted/openssl/ca-bundle.trust.crt'];

/** The flags whose name is not that of their setting, as in the kubelet's cmd/kubelet/app/options. */
const KUBELET_FLAGS: Record<string, string> = {
  'authentication.anonymous.enabled': 'anonymous-auth',
  'authentication.webhook.enabled': 'authentication-token-webhook',
  'authentication.x509.clientCAFile': 'client-ca-file',
  'authorization.mode': 'authorization-mode',
  'logging.verbosity': 'v',
  eventRecordQPS: 'event-qps',
  imageGCHighThresholdPercent: 'image-gc-high-threshold',
  imageGCLowThresholdPercent: 'image-gc-low-threshold',
  imageMinimumGCAge: 'minimum-image-ttl-duration',
  podPidsLimit: 'pod-max-pids',
  registryPullQPS: 'registry-qps',
  reservedSystemCPUs: 'reserved-cpus',
  staticPodPath: 'pod-manifest-path',
};

const certificatesIn = (text: string): string[] =>
  [...text.matchAll(/^-+BEGIN (?:TRUSTED )?CERTIFICATE-+$([^-]*)/gm)].map(([, body = '']) => body.replace(/\s/g, ''));

/** The store may add trust settings after a certificate, which changes the last characters of its base64. */
function readTrustStore(inspection: Inspection, files: Map<string, string>): void {
  const trusted = BUNDLES.flatMap((path) => certificatesIn(textOf(inspection.tree, path)));
  for (const [path, text] of files) {
    if (certificatesIn(text).every((own) => trusted.some((each) => each.startsWith(own.slice(0, -4))))) continue;
    const command = knownOn(inspection.tree, path)?.effect?.command?.[0];
    reportNotInForce(
      inspection,
      path,
      `${path} is not in the node's trust store: ${command} has not run, or the node lacks it`,
    );
  }
}

const plainName = (name: string): string => name.replace(/[-_]/g, '').toLowerCase();

/** Of the process that runs. Undefined if none does. */
async function kubeletFlags({ files, run }: Host): Promise<Map<string, string> | undefined> {
  const [{ MainPID } = {}] = run ? await show(run, ['MainPID'], ['kubelet.service']) : [];
  const [program = '', ...words] = textOf(files, `/proc/${MainPID}/cmdline`).split('\0');
  if (posix.basename(program) !== 'kubelet') return undefined;
  const flags = words.flatMap((word, index): [string, string][] => {
    const [, name, value] = /^--?([\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
    return name ? [[plainName(name), value ?? /^[^-].*/.exec(words[index + 1] ?? '')?.[0] ?? 'true']] : [];
  });
  return new Map(flags);
}

/** A flag beats any file. One for a map replaces the whole map, but feature gates are merged. */
function beatsSetting(flags: Map<string, string>, key: string, value: unknown): boolean {
  const [field = '', ...rest] = key.split('.');
  const given = flags.get(plainName(KUBELET_FLAGS[key] ?? field));
  if (given === undefined || KUBELET_FLAGS[key] || rest.length === 0)
    return given !== undefined && given !== String(value);
  const item = given.split(',').find((each) => each.split(/[=<]/)[0] === rest.join('.'));
  return item ? item.split(/[=<]/)[1] !== String(value) : field !== 'featureGates';
}

/** The kubelet shows its configuration only to those who may also run commands in its pods, so its process is read. */
async function readKubelet(inspection: Inspection, files: Map<string, string>, disk: Disk): Promise<void> {
  const { node, tree } = inspection;
  const flags = await kubeletFlags(node);
  if (!flags) return;
  const [main, directory] = [flags.get('config'), flags.get('configdir')?.replace(/\/+$/, '')];
  const dropIns = directory ? filesAmong(tree, [directory], '.conf') : [];
  const settingsIn = (text: string): Map<string, unknown> => effectiveSettings(parseKubeletConf(text) ?? {});
  for (const [path, text] of files) {
    if (path !== main && !(directory && isWithin(path, directory)) && settingsIn(text).size > 0) {
      reportNotInForce(
        inspection,
        path,
        `the kubelet does not read ${path}: it is not its --config, or in its --config-dir`,
      );
      continue;
    }
    const later = dropIns
      .filter((each) => path === main || each > path)
      .map((each) => ({ each, settings: settingsIn(textOf(tree, each)) }));
    for (const [key, value] of settingsIn(text)) {
      const winner = later.findLast(({ settings }) => settings.has(key));
      // One file of the config may well override another.
      if (winner && disk.entries.has(winner.each)) continue;
      const isOverridden = winner && !isDeepStrictEqual(winner.settings.get(key), value);
      const cause = beatsSetting(flags, key, value)
        ? "a flag on the kubelet's command line"
        : isOverridden && winner.each;
      if (cause) reportNotInForce(inspection, path, `${key} of ${path} is not in force: ${cause} overrides it`);
    }
  }
}

/** Only switches and numbers are compared, since sshd respells other values. */
async function readSshd(inspection: Inspection, files: Map<string, string>, disk: Disk): Promise<void> {
  const effective = await askSshd(inspection.node);
  const all = sshdLines(inspection.tree);
  for (const [path, text] of effective ? files : []) {
    const isRead = all.some((line) => line.path === path);
    if (!isRead) reportNotInForce(inspection, path, `sshd does not read ${path}: ${SSHD_CONFIG} has no Include for it`);
    const own = new Set(text.toLowerCase().match(/(?<=^\s*)\w+/gm));
    for (const { keyword, values } of all.filter((line) => line.path === path && own.has(line.keyword))) {
      const [value, actual] = [values.join(' ').toLowerCase(), effective?.get(keyword)];
      const first = all.find((line) => line.keyword === keyword)?.path ?? path;
      if (!actual || actual.includes(value) || !/^(?:yes|no|\d+)$/.test(value) || disk.entries.has(first)) continue;
      reportNotInForce(inspection, path, `${keyword} of ${path} is not in force: ${first} sets it first`);
    }
  }
}

const READERS = { 'trust-store': readTrustStore, kubelet: readKubelet, sshd: readSshd };

/** These take commands or large files, so only what an update of ours has changed is read back. */
export async function readBack(inspection: Inspection, disk: Disk): Promise<void> {
  const { node, tree, state } = inspection;
  const changed = new Set(node.run ? state.ledger.changed : []);
  for (const [kind, read] of changed.size > 0 ? Object.entries(READERS) : []) {
    const files = [...filesOfKind(tree, disk, kind as keyof typeof READERS)].filter(([path]) => changed.has(path));
    if (files.length > 0) await read(inspection, new Map(files), disk);
  }
}
