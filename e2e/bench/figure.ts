import Table from 'cli-table3';

/** One measurement, beside its floor from the same run. */
export interface Figure {
  work: string;
  value: number;
  unit: string;
  floor?: number;
  /** The target in words, and the most that `value` may be to meet it. */
  target?: { text: string; limit: number };
  note?: string;
}

const shown = (value: number): string => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));

export function figureTable(figures: Figure[]): string {
  const table = new Table({
    head: ['Work', 'Measured', 'Floor', 'Ratio', 'Target', 'Note'],
    style: { head: [], border: [], compact: true },
  });
  for (const { work, value, unit, floor, target, note } of figures) {
    table.push([
      work,
      `${shown(value)} ${unit}`,
      floor === undefined ? '' : `${shown(floor)} ${unit}`,
      floor === undefined ? '' : (value / floor).toFixed(1),
      target ? `${target.text}: ${value <= target.limit ? 'met' : 'MISSED'}` : '',
      note ?? '',
    ]);
  }
  return table.toString();
}
