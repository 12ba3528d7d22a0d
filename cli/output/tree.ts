/** A line, the lines that go on from it, and what hangs beneath. */
export interface Branch {
  label: string;
  details?: string[];
  children?: Branch[];
}

export function drawTree({ label, details = [], children = [] }: Branch): string[] {
  const beneath = children.flatMap((child, index) => {
    const [first, rest] = index === children.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
    return drawTree(child).map((line, row) => (row === 0 ? first : rest) + line);
  });
  return [label, ...details.map((line) => (children.length > 0 ? '│ ' : '  ') + line), ...beneath];
}
