import { loadScenario, shippedScenarioNames } from '../../e2e/simulator/scenario/load.js';
import { printJson, printLines } from '../output/print.js';
import { table } from '../output/table.js';
import type { SimulateFlags } from './define.js';

export function listScenarios({ output }: SimulateFlags): void {
  const scenarios = shippedScenarioNames().map((name) => ({ name, description: loadScenario(name).description ?? '' }));
  if (output === 'json') printJson({ scenarios });
  else
    printLines(table([['SCENARIO', 'WHAT HAPPENS'], ...scenarios.map(({ name, description }) => [name, description])]));
}
