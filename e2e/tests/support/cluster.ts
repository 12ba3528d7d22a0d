import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe } from 'vitest';
import { findBinaries, NoControlPlaneError } from '../../simulator/control-plane/binaries.js';
import { type ControlPlaneOptions, startControlPlane } from '../../simulator/control-plane/control-plane.js';
import { scratchDirectory } from '../../simulator/control-plane/processes.js';
import type { SandboxOptions } from '../../simulator/sandbox.js';

const unavailable = await findBinaries({ onProgress: (message) => process.stderr.write(`${message}\n`) }).then(
  () => undefined,
  (error) => {
    if (!(error instanceof NoControlPlaneError) || process.env.CI) throw error;
    process.stderr.write(`\nSKIPPING END-TO-END TESTS: ${error.message}\n  ${error.hint}\n\n`);
    return error;
  },
);

/** `describe`, for tests that need a real API server. Skipped only where none can be had and CI is unset. */
export const describeCluster = describe.skipIf(unavailable);

/** An object that stands for what `start` makes before the enclosing tests, and `stop` ends after them. */
function forTheseTests<T extends { stop(): Promise<void> }>(start: (workdir: string) => Promise<T>): T {
  let scratch;
  let started;
  beforeAll(async () => {
    scratch = scratchDirectory(join(tmpdir(), 'mcfg-test-'));
    started = await start(scratch.path);
  });
  afterAll(async () => {
    await started?.stop();
    await scratch?.remove();
  });
  return new Proxy({} as T, {
    get(_, name) {
      if (!started) throw new Error(`${String(name)} was read outside a test or hook`);
      return typeof started[name] === 'function' ? started[name].bind(started) : started[name];
    },
  });
}

/** One control plane for the enclosing tests, with the shipped CRDs, RBAC and policy, and no controller or pools. */
export function useControlPlane(options: Omit<ControlPlaneOptions, 'workdir'> = {}) {
  return forTheseTests((workdir) => startControlPlane({ controllerManager: false, ...options, workdir }));
}

/**
 * One simulated cluster for the enclosing tests, settled before the first of them. Unless it is given an `os` or a dump,
 * each pool has one base config.
 */
export function useSandbox(options: Omit<SandboxOptions, 'workdir'> = {}) {
  return forTheseTests(async (workdir) => {
    const { startSandbox } = await import('../../simulator/sandbox.js');
    const { baseObjects } = await import('../../simulator/base-objects.js');
    const bases =
      options.os || options.from ? [] : baseObjects('debian').filter(({ kind }) => kind === 'MachineConfig');
    const objects = [...bases, ...(options.objects ?? [])];
    return startSandbox({ controllerManager: false, ...options, objects, workdir });
  });
}

/** Runs real kubectl as the administrator. A non-zero exit is a result, not an exception. */
export function kubectl(cluster: { kubectl: string; kubeconfig: string }, args: string[], options = {}) {
  const cache = `--cache-dir=${cluster.kubeconfig}.cache`;
  return execa(cluster.kubectl, [`--kubeconfig=${cluster.kubeconfig}`, cache, ...args], { reject: false, ...options });
}

/** Retries `check` until it stops throwing, and returns its result. The deadline allows for a loaded machine. */
export async function eventually<T>(check: () => T | Promise<T>, timeoutMs = 90_000): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
  }
}
