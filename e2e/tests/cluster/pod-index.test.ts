import { expect, it, onTestFinished } from 'vitest';
import { PodIndex } from '../../../controller/cache/pod-index.js';
import { Pods } from '../../../shared/api/resources.js';
import { Informer } from '../../../shared/runtime/informer.js';
import { createLogger } from '../../../shared/runtime/log.js';
import { describeCluster, useControlPlane } from '../support/cluster.js';

describeCluster('the pods that the controller confirms on a node', () => {
  const plane = useControlPlane();

  it("include one that has only just been bound, however far behind the server's cache is", async () => {
    const stop = new AbortController();
    onTestFinished(() => stop.abort());
    const index = new PodIndex(
      plane.admin,
      new Informer(plane.admin, Pods, { signal: stop.signal, log: createLogger({ level: 'silent' }) }),
    );
    const missed = [];
    const bindAndLook = async (lane) => {
      for (let round = 0; round < 25; round++) {
        const name = `node-${lane}-${round}`;
        const spec = { nodeName: name, containers: [{ name: 'app', image: 'app' }] };
        await plane.admin.create(Pods, { metadata: { name, namespace: 'default' }, spec });
        if ((await index.confirmedOn(name)).length !== 1) missed.push(name);
      }
    };
    await Promise.all(Array.from({ length: 16 }, (_, lane) => bindAndLook(lane)));
    expect(missed).toEqual([]);
  });
});
