import { once } from 'node:events';
import { afterEach, expect, it } from 'vitest';
import { NAMESPACE as namespace } from '../../../shared/api/names.js';
import { Leases, Nodes } from '../../../shared/api/resources.js';
import { connect } from '../../../shared/runtime/connection.js';
import { fence, runAsLeader, Term } from '../../../shared/runtime/leader-election.js';
import { createLogger } from '../../../shared/runtime/log.js';
import { describeCluster, eventually, useControlPlane } from '../support/cluster.js';

const FOR_EVER = 3600;

describeCluster('leader election', () => {
  const plane = useControlPlane();
  const candidates = [];
  const leaders = () => candidates.filter(({ term }) => term?.isHeld);
  const leader = () => eventually(() => leaders()[0] ?? expect.fail('nobody leads'));
  let mostLeaders = 0;

  function stand(name, leaseSeconds) {
    const client = connect({ kubeconfig: plane.kubeconfig });
    const stopping = new AbortController();
    const { signal } = stopping;
    const candidate = { identity: `${name}-${candidates.length}`, client, term: undefined, stop };
    const options = { client, log: createLogger({ level: 'silent' }), signal, namespace, name, leaseSeconds };
    const running = runAsLeader({ ...options, identity: candidate.identity }, async (term) => {
      candidate.term = term;
      mostLeaders = Math.max(mostLeaders, leaders().length);
      await once(AbortSignal.any([signal, term.lost]), 'abort');
    });
    async function stop() {
      stopping.abort();
      await running;
      client.close();
    }
    candidates.push(candidate);
    return candidate;
  }

  afterEach(async () => {
    await Promise.all(candidates.splice(0).map(({ stop }) => stop()));
    expect(mostLeaders).toBeLessThanOrEqual(1);
  });

  it('passes the lease on at once when a leader stops', async () => {
    for (let count = 0; count < 4; count++) stand('handover', FOR_EVER);
    for (let turn = 0; turn < 3; turn++) await (await leader()).stop();
    const { identity } = await leader();
    const { spec } = await plane.admin.get(Leases, 'handover', { namespace });
    expect(spec).toMatchObject({ holderIdentity: identity, leaseTransitions: 3 });
  });

  it('ends the term of a leader that is cut off before another begins', async () => {
    const first = stand('partition', 3);
    await leader();
    const second = stand('partition', 3);
    first.client.close();
    await eventually(() => expect(leaders()).toEqual([second]));
    expect(first.term.lost.aborted).toBe(true);
  });

  it('ends a term when the lease is given to another', async () => {
    stand('taken', FOR_EVER);
    const { term } = await leader();
    await plane.admin.patch(Leases, 'taken', { spec: { holderIdentity: 'upstream' } }, { namespace });
    await eventually(() => expect(term.lost.aborted).toBe(true));
    await candidates[0].stop();
    expect((await plane.admin.get(Leases, 'taken', { namespace })).spec.holderIdentity).toBe('upstream');
  });

  it('elects again after the lease is deleted', async () => {
    stand('deleted', FOR_EVER);
    const { term } = await leader();
    await plane.admin.delete(Leases, 'deleted', { namespace });
    await eventually(() => expect(leaders()[0].term).not.toBe(term));
  });

  it('sends no write once a term has run out, even before its timer fires', async () => {
    const term = new Term();
    const client = fence(connect({ kubeconfig: plane.kubeconfig }), term);
    term.extendTo(performance.now() + FOR_EVER * 1000);
    await client.create(Nodes, { metadata: { name: 'in-time' } });
    term.extendTo(performance.now());
    const late = client.create(Nodes, { metadata: { name: 'too-late' } });
    expect(term.lost.aborted).toBe(true);
    await expect(late).rejects.toThrow('the client is closed');
    expect((await plane.admin.list(Nodes)).items.map(({ metadata }) => metadata.name)).toEqual(['in-time']);
  });
});
