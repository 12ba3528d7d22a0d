import { count, someOf, table } from '../output/text.js';

export interface UninstallResult {
  dryRun: boolean;
  /** In the order of deletion. */
  objects: { kind: string; name: string; namespace?: string }[];
  /** Those that lose mcfg's annotations or taint. */
  nodes: { name: string; uncordon: boolean }[];
  kept: string[];
  warnings: string[];
}

function objectLines({ objects, dryRun }: UninstallResult): string[] {
  if (objects.length === 0) return [];
  const rows = [...new Set(objects.map(({ kind }) => kind))].map((kind) => {
    const names = objects.filter((object) => object.kind === kind).map(({ name }) => name);
    return [`  ${kind}`, someOf(names, 4)];
  });
  return [`${dryRun ? 'Would delete' : 'Deleted'} ${count(objects.length, 'object')}:`, ...table(rows)];
}

function nodeLines({ nodes, dryRun }: UninstallResult): string[] {
  if (nodes.length === 0) return [];
  const cordoned = nodes.filter(({ uncordon }) => uncordon).map(({ name }) => name);
  return [
    `${dryRun ? 'Would take' : 'Took'} mcfg's annotations and taint off ${count(nodes.length, 'node')}, whose files stay as they are.`,
    ...(cordoned.length > 0 ? [`${dryRun ? 'Would uncordon' : 'Uncordoned'} ${someOf(cordoned, 10)}.`] : []),
  ];
}

export function uninstallView(result: UninstallResult): string[] {
  const changes = [...objectLines(result), ...nodeLines(result)];
  const notes = [
    ...result.kept.map((kept) => `Keeping ${kept}.`),
    ...result.warnings.map((warning) => `warning: ${warning}`),
  ];
  if (changes.length === 0) return ['Nothing of mcfg is left to remove from this cluster.', ...notes];
  return [
    ...changes,
    ...notes,
    ...(result.dryRun ? ['This was a dry run. Run it again with --confirm to uninstall.'] : []),
  ];
}
