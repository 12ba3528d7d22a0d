import { accessSync, constants, lstatSync, mkdirSync, statSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { attempt, messageOf, UserError } from '../../../shared/errors.js';
import { CONDA_TOOLS, installFromConda } from './conda.js';
import { type EnvtestArchive, envtestArchive, installEnvtest } from './envtest.js';
import { scratchDirectory } from './processes.js';

const DEFAULT_RELEASE = '1.34';

function releaseIn({ MCFG_KUBERNETES: release }: NodeJS.ProcessEnv): string {
  if (!release || /^1\.\d+$/.test(release)) return release || DEFAULT_RELEASE;
  throw new UserError(`MCFG_KUBERNETES is "${release}"`, `Give a minor release, such as ${DEFAULT_RELEASE}.`);
}

const cacheEntry = (env: NodeJS.ProcessEnv): string => `kubernetes-${releaseIn(env)}`;

export interface Binaries {
  etcd: string;
  apiServer: string;
  controllerManager?: string;
  kubectl?: string;
}

export interface FindOptions {
  env?: NodeJS.ProcessEnv;
  signal?: AbortSignal;
  /** Told before anything slow, such as a download. */
  onProgress?: (message: string) => void;
  /** In place of the pinned archive. */
  archive?: EnvtestArchive;
}

/** etcd and kube-apiserver are not on this machine and cannot be fetched. The message says what was tried. */
export class NoControlPlaneError extends UserError {
  constructor(attempts: string[]) {
    super(
      `no Kubernetes control plane can be had here:${attempts.map((attempt) => `\n  - ${attempt}`).join('')}`,
      'Set KUBEBUILDER_ASSETS to a directory that holds etcd and kube-apiserver, or put micromamba on PATH.',
    );
  }
}

function permits(path: string, mode: number): boolean {
  return attempt(() => accessSync(path, mode) ?? true) === true;
}

function which(name: string, directories: string[]): string | undefined {
  return directories
    .map((directory) => resolve(directory, name))
    .find((file) => permits(file, constants.X_OK) && statSync(file).isFile());
}

export function isOnPath(name: string): boolean {
  return which(name, process.env.PATH?.split(delimiter) ?? []) !== undefined;
}

function binariesIn(directories: string[]): Binaries | undefined {
  const etcd = which('etcd', directories);
  const apiServer = which('kube-apiserver', directories);
  if (!etcd || !apiServer) return undefined;
  // A controller manager from somewhere else may be of another release.
  const controllerManager = which('kube-controller-manager', [dirname(apiServer)]);
  return { etcd, apiServer, controllerManager, kubectl: which('kubectl', directories) };
}

/** The user's cache, or a private directory under the temporary one for a user with no home. */
export function cacheDirectory(env: NodeJS.ProcessEnv): string {
  const usual = resolve(
    env.MCFG_CACHE_DIR || join(env.XDG_CACHE_HOME || join(env.HOME || homedir(), '.cache'), 'mcfg'),
  );
  if (binariesIn([join(usual, cacheEntry(env))])) return usual;
  try {
    mkdirSync(usual, { recursive: true });
    accessSync(usual, constants.W_OK);
    return usual;
  } catch {
    const fallback = join(tmpdir(), `mcfg-cache-${process.getuid?.()}`);
    mkdirSync(fallback, { recursive: true, mode: 0o700 });
    if (lstatSync(fallback).uid === process.getuid?.()) return fallback;
    throw new NoControlPlaneError([`neither ${usual} nor ${fallback} can serve as a cache: set MCFG_CACHE_DIR`]);
  }
}

type Installer = (staging: string) => Promise<string>;

/** Installs in a private directory, then publishes with one rename: of two processes at once, the first wins. */
async function fillCache(entry: string, install: Installer): Promise<Binaries> {
  const staging = scratchDirectory(join(dirname(entry), 'staging-'));
  try {
    const installed = binariesIn([await install(staging.path)]);
    if (!installed) throw new Error('it holds no etcd and kube-apiserver');
    const complete = join(staging.path, 'complete');
    await mkdir(complete);
    for (const file of Object.values(installed)) if (file) await rename(file, join(complete, basename(file)));
    await publish(complete, entry);
    const cached = binariesIn([entry]);
    if (!cached) throw new Error(`the programs in ${entry} cannot be run`);
    return cached;
  } finally {
    await staging.remove();
  }
}

async function publish(complete: string, entry: string): Promise<void> {
  try {
    await rename(complete, entry);
  } catch {
    if (binariesIn([entry])) return;
    // What is there has lost a program.
    await rm(entry, { recursive: true, force: true });
    await rename(complete, entry);
  }
}

function installers(
  path: string[],
  { env = process.env, signal, archive }: FindOptions,
): [string, Installer | string][] {
  const tool = CONDA_TOOLS.map((name) => which(name, path)).find(Boolean);
  const release = releaseIn(env);
  const official = release === DEFAULT_RELEASE && (archive ?? envtestArchive(env.MCFG_ENVTEST_MIRROR || undefined));
  const withHome = (staging: string): NodeJS.ProcessEnv =>
    permits(env.HOME ?? '', constants.W_OK) ? env : { ...env, HOME: staging };
  return [
    [
      'conda-forge',
      tool
        ? (staging): Promise<string> => installFromConda({ tool, release, staging, env: withHome(staging), signal })
        : `none of ${CONDA_TOOLS.join(', ')} is on PATH`,
    ],
    [
      'the envtest archive',
      official
        ? (staging): Promise<string> => installEnvtest(official, staging, signal)
        : `there is none of ${release} for ${process.platform} on ${process.arch}`,
    ],
  ];
}

async function fromCache(path: string[], attempts: string[], options: FindOptions): Promise<Binaries> {
  const { env = process.env, signal, onProgress } = options;
  const entry = join(cacheDirectory(env), cacheEntry(env));
  const cached = binariesIn([entry]);
  if (cached) return cached;
  attempts.push(`the cache: nothing in ${entry}`);
  if (env.MCFG_OFFLINE) throw new NoControlPlaneError([...attempts, 'downloads: MCFG_OFFLINE is set']);

  for (const [source, install] of installers(path, options)) {
    try {
      if (typeof install === 'string') throw new Error(install);
      onProgress?.(`Fetching etcd and kube-apiserver from ${source}, once, into ${entry}`);
      return await fillCache(entry, install);
    } catch (error) {
      signal?.throwIfAborted();
      attempts.push(`${source}: ${messageOf(error)}`);
    }
  }
  throw new NoControlPlaneError(attempts);
}

/** Looks in KUBEBUILDER_ASSETS, on PATH and in the cache, then fills the cache from conda-forge or the envtest archive. */
export async function findBinaries(options: FindOptions = {}): Promise<Binaries> {
  const { KUBEBUILDER_ASSETS: assets, MCFG_KUBERNETES: release, PATH = '' } = options.env ?? process.env;
  const path = PATH.split(delimiter).filter(Boolean);
  // Programs from anywhere but the cache may be of any release.
  if (release) return fromCache(path, [], options);
  const attempts = [
    `KUBEBUILDER_ASSETS: ${assets ? `no etcd and kube-apiserver in ${assets}` : 'not set'}`,
    'PATH: no etcd and kube-apiserver',
  ];
  const found = binariesIn(assets ? [assets] : []) ?? binariesIn(path) ?? (await fromCache(path, attempts, options));
  return { ...found, kubectl: found.kubectl ?? which('kubectl', path) };
}
