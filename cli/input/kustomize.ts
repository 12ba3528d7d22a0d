/** Kustomizations: building one with the user's own tool, and finding the files that one is made of. */
import { spawnSync } from 'node:child_process';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { errorCode, UserError } from '../../shared/errors.js';
import { dig, listAt } from '../../shared/ignition/json.js';
import { decodeText } from '../../shared/text.js';
import { readYamlFile } from '../../shared/yaml/parse.js';
import { printable } from '../output/text.js';
import { digestOf, filesIn, isDirectory, isFile, MAX_FILE_BYTES, readReferredFile } from './files.js';
import { nodeKindInText } from './node-objects.js';

const FILE_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
const BUILDERS = [
  ['kubectl', 'kustomize'],
  ['oc', 'kustomize'],
  ['kustomize', 'build'],
] as const;

export function isKustomizationFile(path: string): boolean {
  return FILE_NAMES.includes(basename(path));
}

/** The kustomization of a directory, or the path itself if it is one. */
export function kustomizationAt(path: string): string | undefined {
  return (isKustomizationFile(path) ? [path] : FILE_NAMES.map((name) => join(path, name))).find(isFile);
}

/** What the first of kubectl, oc and kustomize on the PATH builds. */
export function buildKustomization(file: string): Buffer {
  for (const [program, verb] of BUILDERS) {
    const { error, status, stdout, stderr } = spawnSync(program, [verb, resolve(dirname(file))], {
      stdio: ['ignore', 'pipe', 'pipe'],
      maxBuffer: MAX_FILE_BYTES,
    });
    if (errorCode(error) === 'ENOENT') continue;
    if (!error && status === 0) return stdout;
    // Warnings about deprecated fields come first, as comments.
    const said = error?.message ?? String(stderr).replace(/^#.*\n/gm, '');
    throw new UserError(
      `${program} ${verb} failed on ${printable(dirname(file))}: ${printable(said.trim().slice(0, 2000))}`,
      'if it needs flags or plugins, build it yourself and pipe the result to -f -',
    );
  }
  throw new UserError('-k needs kubectl, oc or kustomize, and none is on the PATH', 'install one of them');
}

interface References {
  /** Files that are parts of objects, and mean nothing alone. */
  patches: string[];
  /** Files and directories, or addresses, which then exist nowhere on disk. */
  others: string[];
  /** Whether it runs Helm or a plugin, whose output is unknown. */
  runsPrograms: boolean;
}

function referencesIn(file: string, document: unknown): References {
  const texts = (items: unknown[]): string[] => items.filter((item) => typeof item === 'string');
  const listed = (...keys: string[]): unknown[] => keys.flatMap((key) => listAt(document, key));
  const pathsOf = (...keys: string[]): unknown[] => listed(...keys).map((item) => dig(item, 'path') ?? item);
  // Patches and plugins may also be written in place.
  const onDisk = (items: unknown[]): string[] =>
    texts(items).flatMap((path) => (path.includes('\n') ? [] : resolve(dirname(file), path)));
  const data = listed('configMapGenerator', 'secretGenerator').flatMap((generator) => [
    ...texts(listAt(generator, 'files')).map((item) => item.replace(/^[^=]*=/, '')),
    ...listAt(generator, 'envs'),
  ]);
  const runsPrograms = listed('generators', 'helmCharts', 'helmChartInflationGenerator').length > 0;
  const whole = listed('resources', 'bases', 'components', 'generators', 'transformers', 'configurations', 'crds');
  return {
    patches: onDisk(pathsOf('patches', 'patchesStrategicMerge', 'patchesJson6902', 'replacements')),
    others: [...onDisk([...whole, ...data]), ...(runsPrograms ? filesIn(dirname(file), { recursive: true }) : [])],
    runsPrograms,
  };
}

interface Part extends References {
  digest: string;
  mayConfigureNodes: boolean;
}

/** Reads each file once, however many overlays share it. Paths are absolute. */
export class KustomizationIndex {
  private readonly parts = new Map<string, Part>();

  patchesOf(file: string): string[] {
    return this.part(resolve(file)).patches;
  }

  /** The kustomization and all that it refers to, at any depth. */
  filesOf(file: string): string[] {
    const files = new Set([resolve(file)]);
    for (const path of files) {
      const { patches, others } = this.part(path);
      for (const each of [...patches, ...others]) files.add((isDirectory(each) && kustomizationAt(each)) || each);
    }
    return [...files];
  }

  /** False only if nothing in the file, which must be on this disk, names node configuration. */
  mayConfigureNodes(path: string): boolean {
    return this.part(path).mayConfigureNodes;
  }

  digestOf(file: string): string {
    const parts = this.filesOf(file).map((path) => [relative(dirname(file), path), this.part(path).digest]);
    return digestOf(JSON.stringify(parts));
  }

  private part(path: string): Part {
    const known = this.parts.get(path);
    if (known) return known;
    const bytes = readReferredFile(path);
    const decoded = decodeText(bytes ?? Buffer.alloc(0));
    const yaml = isKustomizationFile(path) ? readYamlFile(decoded) : undefined;
    const references = referencesIn(path, yaml?.documents.find(Boolean));
    const isOpaque = !bytes || references.runsPrograms || yaml?.documents.length === 0;
    const part = {
      ...references,
      digest: bytes ? digestOf(bytes) : 'absent',
      mayConfigureNodes: isOpaque || nodeKindInText(decoded.text) !== undefined,
    };
    this.parts.set(path, part);
    return part;
  }
}
