/** Tells templates, which some other program must fill in, from manifests with a mistake in them. */
import { join, relative, resolve, sep } from 'node:path';
import { kindOf } from '../../shared/api/kinds.js';
import type { Diagnostic } from '../../shared/diagnostic.js';
import { dig, isObject, listAt } from '../../shared/ignition/json.js';
import type { JsonObject } from '../../shared/ignition/types.js';
import { digestOf, filesIn, isFile, readReferredFile } from './files.js';
import { stepsOf } from './origin.js';

/** The Helm chart that has this file among its templates. */
export function chartOf(path: string): string | undefined {
  const steps = resolve(path).split(sep);
  const charts = steps.flatMap((step, index) => (step === 'templates' ? steps.slice(0, index).join(sep) : []));
  return charts.findLast((chart) => isFile(join(chart, 'Chart.yaml')));
}

/** Values, helpers and data files all decide what a template gives. */
export function digestOfChart(chart: string): string {
  const files = filesIn(chart, { recursive: true });
  return digestOf(JSON.stringify(files.map((path) => [relative(chart, path), digestOf(readReferredFile(path) ?? '')])));
}

/** A Go or Jinja template action that starts a line or a value, or one on the line where parsing failed. */
export function isTemplateText(text: string, { line = 0 }: Diagnostic): boolean {
  const startsWithAction = /^[ \t]*(?:- +)?(?:[\w./-]+: +)?\{[{%]/m.test(text);
  return startsWithAction || /\{\{[^{}]*\}\}/.test(text.split('\n', line).at(-1) ?? '');
}

const PLACEHOLDER = String.raw`\$\w+|\$\{[^{}]+\}|\$\([\w.]+\)|\{\{[^{}]+\}\}|<[\w .:/-]+>`;
const HAS_PLACEHOLDER = new RegExp(PLACEHOLDER);
const PLACEHOLDER_URL = new RegExp(`^(?:data:[^,]*,(?=\\$\\{|\\{\\{)|data:[^,]*;base64,)?(?:${PLACEHOLDER})$`);

/** Whether `$name`, `${NAME}` or the like stands where no real value could look like that. */
export function hasPlaceholders(object: JsonObject, errors: Diagnostic[]): boolean {
  const valueAt = (path?: string): unknown =>
    stepsOf(path).reduce<unknown>((parent, step) => (parent as JsonObject | undefined)?.[step], object);
  const refused = errors.map(({ path }) => valueAt(path)).filter((value) => !isObject(value));
  // A unit or a kernel argument may really hold `$name`, but no setting of the kubelet, the runtime or a registry does.
  if (kindOf(object)?.generator && HAS_PLACEHOLDER.test(JSON.stringify(object.spec ?? {}))) return true;
  const sources = listAt(object, 'spec', 'config', 'storage', 'files').map((file) => dig(file, 'contents', 'source'));
  return (
    refused.some((value) => HAS_PLACEHOLDER.test(String(value))) ||
    sources.some((source) => PLACEHOLDER_URL.test(String(source)))
  );
}
