import { readFileSync } from 'node:fs';
import { packagePath } from '../../../shared/runtime/package.js';

export const casesOf = (kind) =>
  readFileSync(packagePath('e2e/conformance', `${kind}.jsonl`), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

export const configsOf = (input) => ['old', 'new'].map((name) => ({ metadata: { name }, spec: input[name] }));
