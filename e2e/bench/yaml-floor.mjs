// The least that any renderer written for Node must do: read the YAML, and hash it.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import yaml from 'js-yaml';

const input = process.argv[2];
const files = statSync(input).isDirectory() ? readdirSync(input).map((name) => join(input, name)) : [input];
const documents = files.flatMap((file) => yaml.loadAll(readFileSync(file, 'utf8')));
console.log(createHash('md5').update(JSON.stringify(documents)).digest('hex'));
