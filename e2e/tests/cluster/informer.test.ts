import { setMaxListeners } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createConnection, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { connect as connectTls, createServer as createTlsServer } from 'node:tls';
import { queryObjects } from 'node:v8';
import { afterEach, expect, it } from 'vitest';
import { writeCredentials } from '../../../controller/server/testing/credentials.js';
import { resource } from '../../../shared/api/resources.js';
import { connect } from '../../../shared/runtime/connection.js';
import { Informer } from '../../../shared/runtime/informer.js';
import { whyStuck } from '../../../shared/runtime/liveness.js';
import { createLogger } from '../../../shared/runtime/log.js';
import { writeKubeconfig } from '../../simulator/control-plane/credentials.js';
import { describeCluster, eventually, useControlPlane } from '../support/cluster.js';
import { testDirectory } from '../support/processes.js';

const ConfigMaps = resource('v1', 'ConfigMap');
const namespace = 'default';

/** A wire to the real server that can go dead without closing, as a lost route does. */
async function startWire(server) {
  const sockets = new Set();
  let dead = false;
  const wire = createServer((near) => {
    const far = createConnection(Number(new URL(server).port), '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on('data', (bytes) => dead || to.write(bytes));
      from.on('error', () => undefined).on('close', () => dead || to.destroy());
    }
  });
  await new Promise((resolve) => wire.listen(0, '127.0.0.1', resolve));
  const reset = () => {
    for (const socket of sockets) socket.destroy();
  };
  return {
    server: `https://127.0.0.1:${wire.address().port}`,
    open: () => [...sockets].filter(({ destroyed }) => !destroyed).length / 2,
    cut: () => {
      dead = true;
    },
    mend: () => {
      dead = false;
      reset();
    },
    close: () => {
      reset();
      wire.close();
    },
  };
}

describeCluster('a cache kept by list and watch', () => {
  const plane = useControlPlane({ manifests: false });
  const cleanups = [];
  afterEach(() => {
    for (const cleanup of cleanups.splice(0)) cleanup();
  });

  async function watching(test, options = {}) {
    const wire = await startWire(plane.admin.server);
    const kubeconfig = `${plane.kubeconfig}.${test}`;
    writeFileSync(kubeconfig, readFileSync(plane.kubeconfig, 'utf8').replace(plane.admin.server, wire.server));
    const client = connect({ kubeconfig });
    const stop = new AbortController();
    const logged = [];
    const log = createLogger({ level: 'debug', destination: { write: (line) => logged.push(line) } });
    const informer = new Informer(client, ConfigMaps, {
      signal: stop.signal,
      log,
      namespace,
      labelSelector: `test=${test}`,
      ...options,
    });
    cleanups.push(
      () => stop.abort(),
      () => client.close(),
      wire.close,
    );
    await informer.synced;
    const create = (name) => plane.admin.create(ConfigMaps, { metadata: { name, namespace, labels: { test } } });
    const seen = (name) => informer.until(() => informer.get(name, namespace));
    return { wire, client, informer, logged, create, seen, stop };
  }

  it('carries on after the server restarts, and waits between tries as it is told', async () => {
    const tries = [];
    const delayAfter = (failures) => tries.push(failures) && 50;
    const { create, seen } = await watching('restart', { delayAfter });
    await plane.restart({ downMs: 1000 });
    const { metadata } = await create('after-restart');
    expect((await seen('after-restart')).metadata.uid).toBe(metadata.uid);
    expect(tries.slice(0, 2)).toEqual([1, 2]);
  });

  it('notices a connection that has gone silent', async () => {
    const { wire, logged, create, seen } = await watching('silence', { silenceMs: 1000 });
    wire.cut();
    const before = logged.length;
    await create('unheard');
    await eventually(() => expect(logged.slice(before).join()).toContain('watch interrupted'));
    wire.mend();
    expect((await seen('unheard')).metadata.name).toBe('unheard');
  });

  it('lists again after a broken connection, and delivers the deletion that it missed', async () => {
    const { wire, informer, create, seen } = await watching('expired');
    await create('doomed');
    await seen('doomed');
    const changes = [];
    informer.onChange((now, before) => changes.push([before?.metadata.name, now?.metadata.name]));
    wire.cut();
    await plane.admin.delete(ConfigMaps, 'doomed', { namespace });
    await create('newcomer');
    wire.mend();
    await seen('newcomer');
    expect(changes).toEqual([
      ['doomed', undefined],
      [undefined, 'newcomer'],
    ]);
  });

  it('goes back with a restored etcd, whether its connection broke or fell silent', async () => {
    const restore = plane.backUpEtcd();
    const [broken, silent] = [await watching('broken'), await watching('silent', { silenceMs: 500 })];
    for (let index = 0; index < 100; index++) await broken.create(`lost-${index}`);
    await silent.create('lost');
    await Promise.all([broken.seen('lost-99'), silent.seen('lost')]);
    // Every watch of this one ends as a silent one does, and it sends nothing until the restore is over.
    let restored;
    const restoring = new Promise((resolve) => {
      restored = resolve;
    });
    const watch = silent.client.watch.bind(silent.client);
    const isWaiting = new Promise((waiting) => {
      silent.client.watch = async (...args) => {
        waiting();
        await restoring;
        await watch(...args);
      };
    });
    await isWaiting;
    await restore();
    restored();
    for (const [name, { create, seen, informer }] of Object.entries({ broken, silent })) {
      await create(`after-${name}`);
      await seen(`after-${name}`);
      expect(informer.list()).toHaveLength(1);
    }
  });

  it('fails the liveness probe while the server keeps refusing it, and not during an outage', async () => {
    const later = () => whyStuck(performance.now() + 121_000);
    const client = connect({ kubeconfig: plane.kubeconfig, token: 'unknown' });
    const stop = new AbortController();
    cleanups.push(() => stop.abort());
    new Informer(client, ConfigMaps, { signal: stop.signal, log: createLogger({ level: 'silent' }) });
    await eventually(() => expect(later()).toContain('status 401'));
    expect(whyStuck()).toBeUndefined();
    client.close();
    await eventually(() => expect(later()).toBeUndefined());
  });

  it('shows our own write before the watch does, and never goes back behind it', async () => {
    const { wire, informer, create, seen } = await watching('ahead');
    wire.cut();
    await create('mine');
    informer.observe(await plane.admin.patch(ConfigMaps, 'mine', { data: { step: '2' } }, { namespace }));
    expect(informer.get('mine', namespace).data).toEqual({ step: '2' });
    const changed = [];
    informer.onChange((now) => changed.push(now?.metadata.name));
    await create('marker');
    wire.mend();
    await seen('marker');
    expect(changed).toEqual(['marker']);
  });

  it('does not bring back an object whose deletion it has seen', async () => {
    const { informer, create, seen } = await watching('late');
    const written = await create('gone');
    await seen('gone');
    await plane.admin.delete(ConfigMaps, 'gone', { namespace });
    await informer.until(() => informer.list().length === 0);
    informer.observe(written);
    expect(informer.list()).toEqual([]);
  });

  async function watchingMany(test, { client, stop }) {
    const log = createLogger({ level: 'silent' });
    setMaxListeners(0, stop.signal);
    const selection = { namespace, labelSelector: `test=${test}` };
    const from = await client.list(ConfigMaps, selection);
    const many = Array.from(
      { length: 140 },
      () => new Informer(client, ConfigMaps, { ...selection, from, log, signal: stop.signal }),
    );
    return (name) => Promise.all(many.map((each) => each.until(() => each.get(name, namespace))));
  }

  it('shares connections among hundreds of watches, which outlive the loss of those, and leave none open', async () => {
    const first = await watching('many');
    const { wire, create, stop } = first;
    const allSee = await watchingMany('many', first);
    await create('many-1');
    await allSee('many-1');
    expect(wire.open()).toBeLessThan(40);
    wire.mend();
    await create('many-2');
    await allSee('many-2');
    stop.abort();
    first.client.close();
    await eventually(() => expect(wire.open()).toBe(0));
  });

  it('frees what a watch held as soon as it is stopped', async () => {
    const { client, create } = await watching('freed');
    const living = () => queryObjects(Informer, { format: 'count' });
    const [before, stop] = [living(), new AbortController()];
    await watchingMany('freed', { client, stop }).then(async (allSee) => {
      await create('freed');
      await allSee('freed');
    });
    stop.abort();
    // Well within the 75 s after which a silent watch is dropped anyway.
    await eventually(() => expect(living() - before).toBeLessThan(10), 20_000);
  });

  it('has hundreds of watches through a load balancer that speaks no HTTP/2', async () => {
    const { cert, key } = writeCredentials(testDirectory());
    const balancer = createTlsServer({ cert, key }, (near) => {
      const far = connectTls({ host: '127.0.0.1', port: Number(new URL(plane.server).port), ca: plane.ca });
      pipeline(near, far, near, () => undefined);
    });
    await new Promise((resolve) => balancer.listen(0, '127.0.0.1', resolve));
    const kubeconfig = `${plane.kubeconfig}.balanced`;
    const server = `https://127.0.0.1:${balancer.address().port}`;
    writeKubeconfig(kubeconfig, { server, ca: Buffer.from(cert), token: plane.adminToken });
    const [client, stop] = [connect({ kubeconfig }), new AbortController()];
    cleanups.push(
      () => stop.abort(),
      () => client.close(),
      () => balancer.close(),
    );
    const allSee = await watchingMany('balanced', { client, stop });
    await plane.admin.create(ConfigMaps, { metadata: { name: 'balanced', namespace, labels: { test: 'balanced' } } });
    expect(await allSee('balanced')).toHaveLength(140);
  });

  it('ends a wait when it is stopped', async () => {
    const { seen, stop } = await watching('stopped');
    const waiting = seen('never');
    stop.abort(new Error('stopping'));
    await expect(waiting).rejects.toThrow('stopping');
  });
});
