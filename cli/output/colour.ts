import picocolors from 'picocolors';

export type Colours = ReturnType<typeof picocolors.createColors>;

/** Only a terminal gets colour. picocolors by itself would also colour whenever `CI` is set. */
export function coloursFor(stream: { isTTY?: boolean }): Colours {
  return picocolors.createColors(Boolean(stream.isTTY) && !process.env.NO_COLOR && process.env.TERM !== 'dumb');
}

/** For stdout. */
export const colour = coloursFor(process.stdout);
