const MAX_CLIENTS = 10_000;

interface Bucket {
  tokens: number;
  filledAt: number;
}

/** A token bucket for each client. It remembers the most recent clients only, so its memory is bounded. */
export class RateLimit {
  private readonly perSecond: number;
  private readonly burst: number;
  private readonly buckets = new Map<string, Bucket>();

  constructor(perSecond: number, burst: number) {
    this.perSecond = perSecond;
    this.burst = burst;
  }

  admits(client: string, now: number): boolean {
    const before = this.buckets.get(client) ?? { tokens: this.burst, filledAt: now };
    const tokens = Math.min(this.burst, before.tokens + ((now - before.filledAt) / 1000) * this.perSecond);
    const admitted = tokens >= 1;
    // A Map keeps insertion order, so the first key is always the client that has been quiet for longest.
    this.buckets.delete(client);
    this.buckets.set(client, { tokens: admitted ? tokens - 1 : tokens, filledAt: now });
    if (this.buckets.size > MAX_CLIENTS) this.buckets.delete(this.buckets.keys().next().value ?? client);
    return admitted;
  }
}
