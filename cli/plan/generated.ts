/** KubeletConfigs, mirror sets and the like in a plan: those whose result is not known, and the problems in them. */
import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { Diagnostic } from '../../shared/diagnostic.js';
import type { Generation, ObjectResult } from '../../shared/generators/generate.js';
import { ONE_OBJECT } from '../../shared/generators/hidden.js';
import { isGeneratorObject, labelOf, SUFFIX_ANNOTATION } from '../../shared/generators/objects.js';
import { madeFrom } from '../../shared/generators/record.js';
import { dig } from '../../shared/ignition/json.js';
import { type Input, identityOf } from '../input/input.js';
import type { Unevaluated } from '../input/unevaluated.js';

export interface Generations {
  before: Generation;
  after: Generation;
  /** No cluster was read, so neither its pools' labels nor the order in which objects were created is known. */
  isBaseOnly: boolean;
}

/** Generators read only the status of these kinds, and only a cluster can work out the status of a new spec. */
const READ_ONLY_KINDS = ['FeatureGate', 'ClusterVersion'];

const isGenerating = (object: KubeObject | undefined): boolean =>
  object !== undefined && isGeneratorObject(object) && !READ_ONLY_KINDS.includes(object.kind ?? '');

/** Every change to one of these rewrites a file that only a reboot puts in force. */
const REBOOTING_KINDS = ['KubeletConfig', 'ContainerRuntimeConfig', 'Node'];

/** Why a change to the object may reach nodes, although the generators find that it does not. */
function whyUnseen({ object, reason }: ObjectResult, { before, after }: Generations): string | undefined {
  if (reason?.code === 'no-pool') return 'it selects no pool by the labels in the input, so it may select any';
  if (object.kind === 'Node')
    return dig(object, 'spec', 'cgroupMode') ? 'its cgroupMode decides kernel arguments' : undefined;
  const isHidden = ({ diagnostics }: Generation): boolean =>
    diagnostics.some(
      ({ code, config, hint }) => code === 'hidden-setting' && config === labelOf(object) && hint === ONE_OBJECT,
    );
  return isHidden(before) || isHidden(after) ? `it counts if it is the newest ${object.kind} of its pool` : undefined;
}

function whyUndecided(result: ObjectResult, generations: Generations): string | undefined {
  const [{ object, state, reason }, { before, after, isBaseOnly }] = [result, generations];
  const unseen = isBaseOnly && REBOOTING_KINDS.includes(object.kind ?? '') && whyUnseen(result, generations);
  if (unseen) return unseen;
  if (state === 'Unknown') return reason?.message;
  const label = labelOf(object);
  const [had, has] = [before, after].map(({ configs }) => configs.some((config) => madeFrom(config).includes(label)));
  if (state !== 'Deleted') return undefined;
  const didNothing = before.results.some((old) => labelOf(old.object) === label && old.state === 'NotApplicable');
  return (had && !has) || didNothing ? undefined : 'the input does not show what is generated without it';
}

/** Returns a function that lists an input's unevaluated objects, with those that the generators could not work out. */
export function unevaluatedAfter(generations: Generations): (input: Input | undefined) => Unevaluated[] {
  const undecided = new Map(
    generations.after.results
      .filter(({ object }) => isGenerating(object))
      .map((result) => [identityOf(result.object), { why: whyUndecided(result, generations), result }]),
  );
  return (input) => [
    ...(input?.unevaluated.filter(({ object }) => !isGenerating(object)) ?? []),
    ...(input?.entries ?? []).flatMap(({ object, origin }): Unevaluated[] => {
      const id = identityOf(object);
      const { why, result } = undecided.get(id) ?? {};
      if (!why || !result) return [];
      const old = generations.before.results.find((each) => identityOf(each.object) === id);
      const pools = [...result.pools, ...(old?.pools ?? [])];
      const reachesAll = (result.state === 'Deleted' ? pools : result.pools).length === 0;
      const { spec } = object as { spec?: unknown };
      return [
        {
          id,
          label: `${object.kind} ${object.metadata.name}`,
          why,
          file: origin?.file,
          // A getter, because finding a line takes a second parse of the file.
          get line(): number | undefined {
            return origin?.lineOf([]);
          },
          object,
          content: { spec, suffix: object.metadata.annotations?.[SUFFIX_ANNOTATION] },
          rebootsFor: generations.isBaseOnly && REBOOTING_KINDS.includes(object.kind ?? '') ? spec : undefined,
          reaches: ({ metadata }) => reachesAll || pools.includes(metadata.name),
        },
      ];
    }),
  ];
}

/** The problems in the change's own objects, and the new problems that it causes in other objects. */
export function generatorDiagnostics(
  { before, after, isBaseOnly }: Generations,
  change: Input,
  applied: Input,
): Diagnostic[] {
  const given = new Set(change.entries.map(({ object }) => identityOf(object)));
  const known = new Set(before.diagnostics.map((found) => JSON.stringify(found)));
  return after.results.flatMap(({ object, state, reason, diagnostics }) =>
    diagnostics
      .filter((found) => given.has(identityOf(object)) || !known.has(JSON.stringify(found)))
      // Why an object is Unknown heads the report if the object changes, and does not matter if it does not.
      .filter((found) => found.code !== 'no-base-config' && !(state === 'Unknown' && found === reason))
      // With no cluster, these two are about what only stands in for its pools and base configs.
      .filter(({ code }) => !isBaseOnly || (code !== 'no-pool' && code !== 'other-release'))
      .map((found) => applied.locate(found, object)),
  );
}
