/** Follows each setting of a generated file back to the object and field that set it. */
import type { MachineConfig } from '../api/machine-config.js';
import { pathsOf, textOf } from './files.js';
import { labelOf } from './objects.js';
import { madeFrom } from './record.js';
import type { ObjectResult } from './report.js';
import { settingsOf } from './settings.js';

export interface ExplainedSetting {
  key: string;
  value: string;
  /** In the file, from 1. */
  line?: number;
  /** `KubeletConfig/tune`. Unset for a setting of the base, or of an object that the input lacks. */
  object?: string;
  field?: string;
}

export interface ExplainedFile {
  /** The generated config that the nodes get this file from, and its objects. */
  config: string;
  objects: string[];
  settings: ExplainedSetting[];
  /** The objects whose version of the file it replaces, with their fields that are lost. */
  hides: { object: string; config: string; fields: string[] }[];
}

/** Each part of a key is looked for below the part before it. Go's encoders put one key on a line. */
function lineOf(lines: string[], key: string): number | undefined {
  if (key.includes(' ')) {
    const parts = key.replace(/ order$/, '').replace(' mirror ', ' ');
    let found = 0;
    for (const part of parts.split(' ')) {
      found = lines.findIndex((line, at) => at >= found && (line.endsWith(`"${part}"`) || line.includes(` ${part} =`)));
      if (found < 0) return undefined;
    }
    return found + 1;
  }
  const parents: string[] = [];
  const found = lines.findIndex((line) => {
    const [, indent = '', name = ''] = /^( *)["[]?([^\s"=\]]+?)["\]]?(?::(?: |$)| ?=|$)/.exec(line) ?? [];
    parents.splice(indent.length / 2, Number.POSITIVE_INFINITY, name);
    const whole = parents.join('.');
    return [whole, parents.slice(-2).join('.'), whole.replace('transports.docker.', '')].includes(key);
  });
  return found < 0 ? undefined : found + 1;
}

/** `sources` are a pool's, in merge order. Undefined unless the file that its nodes get is a generated one. */
export function explainSettings(
  results: ObjectResult[],
  sources: MachineConfig[],
  path: string,
): ExplainedFile | undefined {
  const [winner, ...hidden] = sources.filter((config) => pathsOf(config).includes(path)).reverse();
  if (!winner || madeFrom(winner).length === 0) return undefined;
  const text = textOf(winner, path) ?? '';
  const [lines, settings] = [text.split('\n'), settingsOf(path, text) ?? new Map<string, string>()];
  const originsIn = (config: MachineConfig): { object: string; key?: string; field: string }[] =>
    results
      .filter(({ configs, state }) => state === 'Generated' && configs.includes(config.metadata.name))
      .flatMap(({ object, origins }) =>
        origins.filter(({ file }) => file === path).map(({ key, field }) => ({ object: labelOf(object), key, field })),
      );
  const survives = (config: MachineConfig): ((origin: { key?: string }) => boolean) => {
    const theirs = settingsOf(path, textOf(config, path) ?? '');
    return ({ key }) => key !== undefined && theirs?.get(key) === settings.get(key);
  };
  // A KubeletConfig's file starts from the 97 or 98 config, so their settings are in it too.
  const isBase = ({ metadata }: MachineConfig): boolean => !metadata.name.startsWith('99-');
  const origins = [
    ...originsIn(winner),
    ...hidden.filter(isBase).flatMap((config) => originsIn(config).filter(survives(config))),
  ];
  return {
    config: winner.metadata.name,
    objects: madeFrom(winner),
    settings: [...settings].map(([key, value]) => {
      const { object, field } = origins.find((origin) => (origin.key ?? key) === key) ?? {};
      return { key, value, line: lineOf(lines, key), object, field };
    }),
    hides: hidden.flatMap((config) => {
      const isKept = survives(config);
      const lost = originsIn(config).filter((origin) => !isKept(origin));
      const others = madeFrom(config).filter((object) => !madeFrom(winner).includes(object));
      return others
        .map((object) => ({
          object,
          config: config.metadata.name,
          fields: [...new Set(lost.filter((each) => each.object === object).map(({ field }) => field))],
        }))
        .filter(({ fields }) => fields.length > 0 || !isBase(config));
    }),
  };
}
