import { readFileSync, writeFileSync } from 'node:fs';
import { createConnection, createServer } from 'node:net';
import { afterEach, expect, it } from 'vitest';
import { resource } from '../../../shared/api/resources.js';
import { connect } from '../../../shared/runtime/connection.js';
import { Informer } from '../../../shared/runtime/informer.js';
import { createLogger } from '../../../shared/runtime/log.js';
import { describeCluster, eventually, useControlPlane } from '../support/cluster.js';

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
    return { wire, informer, logged, create, seen, stop };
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

  it('lists again after a 410, and delivers the deletion that it missed', async () => {
    const { wire, informer, logged, create, seen } = await watching('expired');
    await create('doomed');
    await seen('doomed');
    const changes = [];
    informer.onChange((now, before) => changes.push([before?.metadata.name, now?.metadata.name]));
    wire.cut();
    await plane.admin.delete(ConfigMaps, 'doomed', { namespace });
    await create('newcomer');
    // A restarted server remembers no version from before its start.
    await plane.restart();
    wire.mend();
    await seen('newcomer');
    expect(changes).toEqual([
      ['doomed', undefined],
      [undefined, 'newcomer'],
    ]);
    expect(logged.join()).toContain('too old resource version');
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

  it('ends a wait when it is stopped', async () => {
    const { seen, stop } = await watching('stopped');
    const waiting = seen('never');
    stop.abort(new Error('stopping'));
    await expect(waiting).rejects.toThrow('stopping');
  });
});
