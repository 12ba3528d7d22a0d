import type { Lease } from '../api/kubernetes.js';
import { Leases } from '../api/resources.js';
import { messageOf } from '../errors.js';
import { sleep, timerDelay } from './backoff.js';
import { hasStatus, type KubeClient, pathOf } from './client.js';
import { Informer } from './informer.js';
import { noteOutcome } from './liveness.js';
import type { Logger } from './log.js';

// Shares of the lease's duration. A leader gives up well before the others may count its lease as over.
const RENEW_EVERY = 1 / 5;
const REQUEST_DEADLINE = 1 / 3;
const GIVE_UP_AFTER = 2 / 3;

export interface ElectionOptions {
  client: KubeClient;
  log: Logger;
  signal: AbortSignal;
  namespace: string;
  name: string;
  /** Unique to this process. */
  identity: string;
  leaseSeconds: number;
  /** Called once the Lease has been read, whoever holds it. */
  onSynced?: () => void;
}

/** One unbroken spell as the leader. */
export class Term {
  private readonly ending = new AbortController();
  private expires = 0;
  private timer: NodeJS.Timeout | undefined;
  /** Aborts when the lease is lost. */
  readonly lost = this.ending.signal;

  /** Goes by the clock, since a process that was frozen can run other work before its timers. */
  get isHeld(): boolean {
    return !this.lost.aborted && performance.now() < this.expires;
  }

  extendTo(expires: number): void {
    clearTimeout(this.timer);
    this.expires = expires;
    this.timer = setTimeout(() => this.end(), timerDelay(expires - performance.now())).unref();
  }

  end(): void {
    clearTimeout(this.timer);
    this.ending.abort();
  }
}

/** A Lease takes exactly six fractional digits. */
const microTime = (): string => new Date().toISOString().replace('Z', '000Z');

class Candidate {
  private readonly options: ElectionOptions;
  private readonly leaseMs: number;
  private readonly leases: Informer<Lease>;
  /** When another's claim runs out. Counted on our own clock from when we saw it, so clocks need not agree. */
  private freeAt = 0;
  private changed = new AbortController();
  private term: Term | undefined;

  constructor(options: ElectionOptions) {
    const { client, log, signal, namespace, name } = options;
    this.options = options;
    this.leaseMs = options.leaseSeconds * 1000;
    this.leases = new Informer(client, Leases, { signal, log, namespace, fieldSelector: `metadata.name=${name}` });
    this.leases.onChange((now, before) => this.see(now, before));
    signal.addEventListener('abort', () => this.changed.abort());
  }

  async run(lead: (term: Term) => Promise<void>): Promise<void> {
    const { signal, onSynced } = this.options;
    await this.leases.synced;
    if (!signal.aborted) onSynced?.();
    while (!signal.aborted) {
      const term = new Term();
      this.changed = new AbortController();
      if (performance.now() < this.freeAt) await this.nap(this.freeAt - performance.now());
      else if (await this.claim(term)) await this.serve(term, lead);
      else await this.nap(this.leaseMs * RENEW_EVERY);
    }
  }

  private get lease(): Lease | undefined {
    return this.leases.get(this.options.name, this.options.namespace);
  }

  private isOurs(lease: Lease | undefined): lease is Lease {
    return lease?.spec?.holderIdentity === this.options.identity;
  }

  private see(now: Lease | undefined, before: Lease | undefined): void {
    // The holder of a deleted Lease may not know yet, so its claim is waited out too.
    const claim = now ?? before;
    const { holderIdentity, leaseDurationSeconds = this.options.leaseSeconds } = claim?.spec ?? {};
    this.freeAt = !holderIdentity || this.isOurs(claim) ? 0 : performance.now() + leaseDurationSeconds * 1000;
    if (!this.isOurs(now)) this.term?.end();
    // Losing a race to another candidate is no failure.
    noteOutcome(this);
    this.changed.abort();
  }

  /** Waits, but no longer than until the Lease changes or the process stops. */
  private nap(milliseconds: number): Promise<void> {
    return sleep(milliseconds, this.changed.signal);
  }

  private async serve(term: Term, lead: (term: Term) => Promise<void>): Promise<void> {
    const { log, identity } = this.options;
    log.info({ identity }, 'leading');
    this.term = term;
    const renewing = this.renew(term);
    try {
      await lead(term);
    } finally {
      if (!term.isHeld) log.warn({ identity }, 'lost the lease, and stopped writing');
      term.end();
      await renewing;
      // Saves the next leader from waiting for the lease to run out.
      if (this.isOurs(this.lease)) await this.write({ ...this.lease.spec, holderIdentity: '' });
    }
  }

  private async renew(term: Term): Promise<void> {
    for (;;) {
      await sleep(this.leaseMs * RENEW_EVERY, term.lost);
      if (!term.isHeld) return;
      await this.claim(term);
    }
  }

  private async claim(term: Term): Promise<boolean> {
    const { identity: holderIdentity, leaseSeconds: leaseDurationSeconds } = this.options;
    const { lease } = this;
    const leaseTransitions = lease ? (lease.spec?.leaseTransitions ?? 0) + 1 : 0;
    const tenure = this.isOurs(lease) ? lease.spec : { holderIdentity, acquireTime: microTime(), leaseTransitions };
    const sent = performance.now();
    if (!(await this.write({ ...tenure, leaseDurationSeconds, renewTime: microTime() }))) return false;
    term.extendTo(sent + this.leaseMs * GIVE_UP_AFTER);
    return this.isOurs(this.lease);
  }

  /** The cached resourceVersion is the precondition, so of two candidates only one succeeds. */
  private async write(spec: Lease['spec']): Promise<boolean> {
    const { client, log, namespace, name } = this.options;
    const { lease } = this;
    const path = pathOf(Leases, lease && name, { namespace });
    const body = { metadata: lease?.metadata ?? { name, namespace }, spec };
    const signal = AbortSignal.timeout(Math.ceil(this.leaseMs * REQUEST_DEADLINE));
    try {
      this.leases.observe(await client.request<Lease>(lease ? 'PUT' : 'POST', path, { body, signal }));
      noteOutcome(this);
      return true;
    } catch (error) {
      noteOutcome(this, error);
      log[hasStatus(error, 409) ? 'debug' : 'warn']({ error: messageOf(error) }, 'could not write the lease');
      return false;
    }
  }
}

/**
 * Calls `lead` each time this process wins the Lease, until the signal aborts. `lead` must return once its term is
 * lost or the signal aborts; the Lease is kept until it has.
 */
export function runAsLeader(options: ElectionOptions, lead: (term: Term) => Promise<void>): Promise<void> {
  return new Candidate(options).run(lead);
}

/** Ties a client to a term: it sends nothing once the lease may be another's, and requests under way are cut off. */
export function fence(client: KubeClient, term: Term): KubeClient {
  const send = client.request.bind(client);
  client.request = (method, path, options) => {
    if (!term.isHeld) term.end();
    return send(method, path, options);
  };
  term.lost.addEventListener('abort', () => client.close());
  return client;
}
