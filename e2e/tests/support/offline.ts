import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFiles } from '../../../cli/input/testing/scratch.js';
import { packagePath } from '../../../shared/runtime/package.js';
import { parseYaml } from '../../../shared/yaml/parse.js';
import { mcfg } from './cli.js';

export const example = (name) => packagePath('manifests/examples', name);

/** The path of a new file that holds these objects, or this text. */
export const written = (contents) => join(scratchFiles({ 'in.yaml': contents }), 'in.yaml');

/** Runs the CLI with `-o json`, and adds what it printed as `json`. */
export async function mcfgJson(args, options = {}) {
  const run = await mcfg([...args, '-o', 'json'], options);
  return { ...run, json: run.stdout ? JSON.parse(run.stdout) : undefined };
}

/** The example cluster as a file, after `edit` has changed its objects. */
export function exampleCluster(edit) {
  const [{ items }] = parseYaml(readFileSync(example('cluster.yaml'), 'utf8'));
  const named = (name) => items.find(({ metadata }) => metadata.name === name);
  edit(named, items);
  return written(items);
}
