import type { FieldOrigin } from '../../shared/render/origins.js';
import { placeOf } from '../input/input.js';
import type { Colours } from '../output/colour.js';
import { table } from '../output/table.js';
import { printable } from '../output/text.js';

export interface Explained {
  pool: string;
  kind?: string;
  target: string;
  /** Every config that has an entry for the target, in merge order. */
  configs: string[];
  fields: (FieldOrigin & { file?: string; line?: number })[];
}

export function explanationLines({ pool, kind, target, configs, fields }: Explained, { bold }: Colours): string[] {
  const rows = fields.map((origin) => [
    origin.field,
    origin.value ?? '-',
    origin.setBy,
    origin.overrides.join(', ') || '-',
    placeOf(origin) ?? '-',
  ]);
  const fieldsByReason = new Map<string, Set<string>>();
  for (const { field, reason, rule } of fields) {
    if (rule !== 'only') fieldsByReason.set(reason, (fieldsByReason.get(reason) ?? new Set<string>()).add(field));
  }
  const reasons = [...fieldsByReason].map(([reason, names]) => `${[...names].join(', ')}: ${reason}.`);
  return [
    bold(printable(`${target} (${kind}) in pool ${pool}`)),
    ...(rows.length > 0
      ? table([['FIELD', 'VALUE', 'SET BY', 'OVERRIDES', 'WHERE'], ...rows.map((row) => row.map(printable))])
      : []),
    '',
    ...[...reasons, `Merge order: ${[...new Set(configs)].join(', ')}.`].map(printable),
  ];
}
