import { NODE_SERVICES } from '../../../shared/disk/losses.js';
import type { HealthProblem } from '../../contract.js';
import type { Host, Run } from '../../host/host.js';
import { failureOf, type Properties, secondsSince, showEach } from '../../os/systemd.js';
import { findUnitFile } from '../../os/unit-files.js';
import { readState } from '../../records/state.js';
import { runtimeProblems } from './runtime.js';

/** k3s and RKE2 run the kubelet inside a service of their own. */
const KUBELETS = ['kubelet', 'k3s', 'k3s-agent', 'rke2-server', 'rke2-agent'].map((name) => `${name}.service`);
const PROPERTIES = [
  'LoadState',
  'ActiveState',
  'SubState',
  'UnitFileState',
  'Job',
  'NRestarts',
  'ActiveEnterTimestampMonotonic',
];
const STARTING = 'still starting';
/** A unit in a crash loop is active for a moment at each turn. */
const SETTLE_SECONDS = 10;
/** Of the kubelet or the runtime, with nothing else left to wait for. Other units may be waiting for a pod. */
const HOPELESS_RESTARTS = 5;
/** No pod starts without room in each of these. */
const POD_STORAGE = ['/var/lib/kubelet', '/var/lib/containerd', '/var/lib/containers', '/var/log/pods'];
const FULL_BYTES = 1024 * 1024;

function stateOf(unit: Properties): string | undefined {
  const isQueued = unit.ActiveState === 'inactive' && !!unit.Job;
  const failure = failureOf(unit);
  if (failure || isQueued || unit.ActiveState === 'activating') return failure ?? STARTING;
  const isFresh = Number(unit.NRestarts) > 0 && secondsSince(unit.ActiveEnterTimestampMonotonic) < SETTLE_SECONDS;
  return isFresh ? 'auto-restart' : undefined;
}

const isEnabled = ({ UnitFileState }: Properties): boolean => UnitFileState?.startsWith('enabled') ?? false;

/** Those of the units that have failed or are not up yet. */
export async function troubledAmong(run: Run, units: string[]): Promise<string[]> {
  return [...(await showEach(run, PROPERTIES, units))].flatMap(([name, unit]) => (stateOf(unit) ? name : []));
}

/** The kubelet reports no disk pressure where its threshold is off, as on kind. */
function fullDisks({ files }: Host): HealthProblem[] {
  const path = POD_STORAGE.find(
    (each) => files.stat(files.resolve(each, true)) && files.volume(each).freeBytes < FULL_BYTES,
  );
  return path ? [{ message: `the filesystem of ${path} is full`, definite: false }] : [];
}

export async function hostHealth(node: Host): Promise<HealthProblem[]> {
  const { files, run } = node;
  if (!run) return [];
  const { changedUnits = [], watchedUnits = [] } = readState(files);
  const installed = (units: readonly string[] = []): string[] => units.filter((unit) => findUnitFile(files, unit));
  const groups = {
    'the container runtime': installed(NODE_SERVICES['container runtime']),
    'the kubelet': installed(KUBELETS),
  };
  const shown = await showEach(run, PROPERTIES, [...Object.values(groups).flat(), ...changedUnits, ...watchedUnits]);
  // A node may have several of a group installed, and needs one that runs.
  const lacking = Object.entries(groups).filter(([, names]) =>
    names.every(
      (name) => stateOf(shown.get(name) ?? {}) || !/^(active|reloading)$/.test(shown.get(name)?.ActiveState ?? ''),
    ),
  );
  const isStarting = [...shown.values()].some((unit) => stateOf(unit) === STARTING);

  const problems = [...shown].flatMap(([name, unit]): HealthProblem[] => {
    const [vital] = lacking.find(([, names]) => names.includes(name)) ?? [];
    const isChanged = changedUnits.includes(name);
    const isMasked = unit.LoadState === 'masked' && isChanged;
    const state = stateOf(unit) ?? (vital && (isMasked ? 'masked' : isEnabled(unit) && unit.ActiveState));
    const isWatched = watchedUnits.includes(name) && !['not-found', 'masked'].includes(unit.LoadState ?? '');
    if (!state || !(vital || isWatched || (isChanged && isEnabled(unit)))) return [];
    const isHopeless =
      !!vital && !isStarting && state === 'auto-restart' && Number(unit.NRestarts) >= HOPELESS_RESTARTS;
    const definite = isHopeless || ['failed', 'masked', 'bad-setting', 'error'].includes(state);
    return [{ message: `${vital ?? (isChanged ? 'the changed unit' : 'the unit')} ${name} is ${state}`, definite }];
  });
  const runtime = await runtimeProblems(node);
  return [
    ...problems,
    ...fullDisks(node),
    ...runtime.map((problem) => ({ ...problem, definite: problem.definite && !isStarting })),
  ];
}
