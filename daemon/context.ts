import type { Host } from './host/host.js';
import type { OsTool } from './os/os-tool.js';

/** A node, and what it was found to have. */
export interface NodeContext extends Host {
  log: { warn(details: object, message: string): void };
  osTool: OsTool | undefined;
}
