/** The part of `explain` that follows the settings of a generated file back to the objects that set them. */

import type { MachineConfig } from '../../shared/api/machine-config.js';
import { type ExplainedFile, type ExplainedSetting, explainSettings } from '../../shared/generators/explain.js';
import type { Generation } from '../../shared/generators/generate.js';
import { KUBELET_CONF } from '../../shared/generators/kubelet/conf.js';
import { labelOf } from '../../shared/generators/objects.js';
import { redact } from '../../shared/secrets.js';
import { type Input, placeOf } from '../input/input.js';
import { count, printable, someOf, table } from '../output/text.js';

export interface GeneratedFile extends ExplainedFile {
  /** `source` is where the object's field is written. */
  settings: (ExplainedSetting & { source?: { file?: string; line?: number } })[];
}

/** `PATH:LINE` and `PATH:KEY` ask for one setting of a file, and a bare word for one of the kubelet's. */
export function splitSetting(target: string): { path: string; setting: string } {
  const [, path = KUBELET_CONF, setting = target] = /^(\/[^:]+):(.+)$/.exec(target) ?? [];
  return { path, setting };
}

/** A key stands for those below it too, and a line for the last setting that starts at or before it. */
function choose(settings: ExplainedSetting[], wanted: string | undefined): ExplainedSetting[] {
  if (wanted === undefined) return settings;
  if (!/^\d+$/.test(wanted)) return settings.filter(({ key }) => key === wanted || key.startsWith(`${wanted}.`));
  const earlier = settings.filter(({ line }) => line && line <= Number(wanted));
  const last = earlier.sort((a, b) => Number(a.line) - Number(b.line)).at(-1);
  return last && (last.line === Number(wanted) || last.value.startsWith('[')) ? [last] : [];
}

export function explainGenerated(
  { input, generation, sources }: { input: Input; generation: Generation; sources: MachineConfig[] },
  { path, setting, showSecrets }: { path: string; setting?: string; showSecrets?: boolean },
): GeneratedFile | undefined {
  const file = explainSettings(generation.results, sources, path);
  const objects = new Map(generation.results.map(({ object }) => [labelOf(object), object]));
  const settings = choose(file?.settings ?? [], setting).map((each) => {
    const object = objects.get(each.object ?? '');
    const found = object && input.locate({ severity: 'warning', code: '', message: '', path: each.field }, object);
    const source = found && { file: found.file, line: found.line };
    return { ...each, value: showSecrets ? each.value : redact(each.value), source };
  });
  return file && (setting === undefined || settings.length > 0) ? { ...file, settings } : undefined;
}

/** Of a whole file, only the settings that objects set: the base has dozens. */
export function generatedLines({ config, objects, settings, hides }: GeneratedFile, isWhole: boolean): string[] {
  const shown = isWhole ? settings.filter(({ object }) => object) : settings;
  const rows = shown.map(({ key, value, line, object = 'the base', field = '-', source = {} }) =>
    [String(line ?? '-'), key, value, object, field, placeOf(source) ?? '-'].map(printable),
  );
  const rest = settings.length - shown.length;
  const sentences = [
    `${config} is generated from ${someOf(objects, 10)}.`,
    ...(rest > 0
      ? [`${count(rest, 'other setting')} of the file came from its base, or from objects that the input lacks.`]
      : []),
    ...hides.map(
      ({ object, fields }) => `It hides ${object}${fields.length > 0 ? `, which loses ${someOf(fields, 10)}` : ''}.`,
    ),
  ];
  const heading = ['LINE', 'SETTING', 'VALUE', 'SET BY', 'FIELD', 'WHERE'];
  return ['', ...(rows.length > 0 ? [...table([heading, ...rows]), ''] : []), ...sentences.map(printable)];
}
