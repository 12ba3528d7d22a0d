import { expect, it } from 'vitest';
import { loadScenario } from '../../simulator/scenario/load.js';
import { runOnOneCluster } from '../../simulator/scenario/suite.js';
import { modelledDriver } from '../../simulator/setup/modelled-driver.js';
import { describeCluster } from '../support/cluster.js';

const LONG = 300_000;

describeCluster('scenarios of real nodes, on modelled ones', () => {
  it('ends the scenarios that need no shell as they end on kind', { timeout: LONG }, async () => {
    const [drift, reboot] = ['drift', 'reboot'].map((name) => loadScenario(name, 'kind'));
    const results = await runOnOneCluster(modelledDriver({ controllerManager: false }), [drift, reboot], {
      signal: new AbortController().signal,
      say: () => undefined,
    });
    expect(results).toMatchObject([drift, reboot].map(({ description }) => ({ passed: true, detail: description })));
  });

  // A model is told of its fault by name.
  const MODELLED = {
    'init=/bin/false': 'sim.fault=panic',
    'init=/bin/sh': 'sim.fault=hang',
    'lab.lost=1': 'sim.fault=no-network',
  };

  it.each(['bad-kernel', 'guard'])('ends %s as it ends on virtual machines', { timeout: LONG }, async (name) => {
    const real = JSON.stringify(loadScenario(name, 'vm'));
    const scenario = JSON.parse(Object.entries(MODELLED).reduce((text, [from, to]) => text.replaceAll(from, to), real));
    const options = { signal: new AbortController().signal, say: () => undefined };
    const results = await runOnOneCluster(modelledDriver({ controllerManager: false }), [scenario], options);
    expect(results).toMatchObject([{ passed: true, detail: scenario.description }]);
  });
});
