/** The kubelet's files of one node, added up as the kubelet does: its main file, and then each drop-in by name. */
import type { MachineConfig } from '../api/machine-config.js';
import { type Files, pathsOf, textOf } from '../generators/files.js';
import { effectiveSettings, KUBELET_CONF, KUBELET_TYPE, parseKubeletConf } from '../generators/kubelet/conf.js';
import { isObject } from '../ignition/json.js';
import { compareText } from '../order.js';
import { readYaml } from '../yaml/parse.js';
import { knownFile } from './lookup.js';

export interface KubeletSum {
  settings: Map<string, unknown>;
  /** The file that each setting comes from. */
  paths: Map<string, string>;
  /** Whether the main file is among them, so that what none sets has its default. */
  isWhole: boolean;
  /** Files that the kubelet would refuse. */
  unreadable: string[];
}

export const isKubeletFile = (path: string): boolean => knownFile(path)?.readBack === 'kubelet';
const isMain = (path: string): boolean => knownFile(path)?.files?.includes(path) ?? false;

/** `configs` are in merge order, and `more` replaces their files. */
export function kubeletOf(configs: MachineConfig[], more: Files = {}): KubeletSum {
  const texts = configs.flatMap((config) =>
    pathsOf(config).flatMap((path) => (isKubeletFile(path) ? [[path, textOf(config, path) ?? '']] : [])),
  );
  return sumKubeletFiles(Object.entries({ ...Object.fromEntries(texts), ...more }));
}

/** `files` are texts by path, and may include others than the kubelet's. */
export function sumKubeletFiles(files: [path: string, text: string][]): KubeletSum {
  const sum: KubeletSum = { settings: new Map(), paths: new Map(), isWhole: false, unreadable: [] };
  const ordered = files
    .filter(([path]) => isKubeletFile(path))
    .sort(([a], [b]) => Number(isMain(b)) - Number(isMain(a)) || compareText(a, b));
  for (const [path, text] of ordered) {
    const conf = parseKubeletConf(text);
    if (conf?.apiVersion === KUBELET_TYPE.apiVersion) {
      sum.isWhole ||= isMain(path);
      for (const [key, value] of effectiveSettings(conf)) {
        sum.settings.set(key, value);
        sum.paths.set(key, path);
      }
      // The main file gets its defaults before any drop-in is read.
      if (isMain(path))
        sum.settings.set('serializeImagePulls', conf.serializeImagePulls ?? !(Number(conf.maxParallelImagePulls) > 1));
      continue;
    }
    const [document] = readYaml(text).documents;
    const isKubeconfig = path === KUBELET_CONF && isObject(document) && 'clusters' in document;
    if (!isKubeconfig) sum.unreadable.push(path);
  }
  return sum;
}
