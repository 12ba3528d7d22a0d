import type { Socket } from 'node:net';

/**
 * Bounds the open connections. When full it closes the oldest of the address that has the most, so that one address
 * cannot shut others out, while a load balancer that all machines come through may still use them all.
 */
export class ConnectionLimit {
  private readonly limit: number;
  private readonly byAddress = new Map<string | undefined, Set<Socket>>();
  private open = 0;

  constructor(limit: number) {
    this.limit = limit;
  }

  /** Returns the address that lost a connection to make room, if one did. */
  add(socket: Socket): string | undefined {
    const address = socket.remoteAddress;
    this.byAddress.set(address, (this.byAddress.get(address) ?? new Set<Socket>()).add(socket));
    socket.once('close', () => this.remove(address, socket));
    if (++this.open <= this.limit) return undefined;
    const [busiest, [oldest]] = [...this.byAddress].reduce((most, each) => (each[1].size > most[1].size ? each : most));
    if (oldest) this.remove(busiest, oldest.destroy());
    return busiest;
  }

  private remove(address: string | undefined, socket: Socket): void {
    const sockets = this.byAddress.get(address);
    if (sockets?.delete(socket)) this.open--;
    if (sockets?.size === 0) this.byAddress.delete(address);
  }
}
