/**
 * The cluster tests run every shipped scenario, and fail unless the simulator counts the reboots that it expects.
 * Here `plan` must predict those same numbers.
 */
import { expect, it } from 'vitest';
import { loadScenario, shippedScenarioNames } from '../../e2e/simulator/scenario/load.js';
import { objectOf } from '../../e2e/simulator/scenario/scenario.js';
import { drawBlueprint } from '../../e2e/simulator/setup/blueprint.js';
import { collectInput } from '../input/input.js';
import { applyChange } from '../input/overlay.js';
import { planChange } from './plan.js';

const inputOf = (objects) => collectInput(objects.map((object) => ({ object })));

/** What is done before each expectation, up to the first fault or the first time that the cluster does not converge. */
function faultlessStages({ steps }) {
  const stages = [];
  let taken = [];
  for (const step of steps) {
    if (step.expect?.converged === false || step.when || !(step.expect || step.apply || step.delete)) break;
    if (step.expect) stages.push({ steps: taken, reboots: step.expect.reboots });
    taken = step.expect ? [] : [...taken, step];
  }
  return stages;
}

/** The cluster once the change has rolled out. Its nodes are then on what their pools render to. */
function rolledOut(cluster, change, deletions) {
  const objects = applyChange(cluster, change, { deletions }).entries.map(({ object }) => object);
  return inputOf(
    objects.map(({ metadata, spec, status, ...rest }) => {
      if (rest.kind === 'Node') return { ...rest, metadata: { ...metadata, annotations: {} } };
      return { ...rest, metadata, spec: { ...spec, configuration: undefined } };
    }),
  );
}

const scenarios = shippedScenarioNames()
  .map((name) => loadScenario(name))
  .filter((scenario) => faultlessStages(scenario).length > 0);

it('finds the scenarios that converge with no fault', () => {
  expect(scenarios.map(({ name }) => name)).toEqual(expect.arrayContaining(['burst', 'default', 'midway']));
});

it.each(scenarios.map((each) => [each.name, each]))('predicts the reboots of scenario %s', (_, scenario) => {
  const { objects, machines } = drawBlueprint({
    ...scenario.cluster,
    objects: scenario.cluster.objects?.map(objectOf),
  });
  let cluster = inputOf([...objects, ...machines.map(({ node }) => node)]);
  for (const { steps, reboots } of faultlessStages(scenario)) {
    const change = inputOf(steps.flatMap(({ apply = [] }) => apply.map(objectOf)));
    const deletions = steps.flatMap((step) => step.delete ?? []);
    const predicted = planChange({ cluster, change }, { delete: deletions }).reboots;
    expect(predicted, 'each such expectation must give its reboots').toBe(reboots);
    cluster = rolledOut(cluster, change, deletions);
  }
});
