import { createLogUpdate } from 'log-update';
import type { Sandbox } from '../../e2e/simulator/sandbox.js';
import { coloursFor } from '../output/colour.js';
import { liveLines } from './view.js';

const FRAME_MS = 150;

export interface LiveView {
  /** Makes room for other output. The next frame goes below it. */
  clear(): void;
  stop(): void;
}

/** Redraws the pools and their nodes on a terminal, and does nothing anywhere else. */
export function showLive(sandbox: Sandbox): LiveView {
  const colours = coloursFor(process.stderr);
  if (!colours.isColorSupported) return { clear: () => undefined, stop: () => undefined };
  // Hiding the cursor would take a signal handler that ends the process before its clean-up.
  const draw = createLogUpdate(process.stderr, { showCursor: true });
  const timer = setInterval(() => draw(liveLines(sandbox, colours).join('\n')), FRAME_MS);
  return {
    clear: () => draw.clear(),
    stop(): void {
      clearInterval(timer);
      draw.clear();
    },
  };
}
