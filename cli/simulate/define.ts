import { type Command, InvalidArgumentError, Option } from 'commander';
import { withInput } from '../input/options.js';
import { duration, nodeTime, port, show, start, wholeNumber, withExamples, withOutput } from '../options.js';
import type { SandboxFlags, SimulateFlags } from './flags.js';

function countOrPercentage(text: string): number | string {
  if (!/^(\d{1,6}|(100|\d{1,2})%)$/.test(text))
    throw new InvalidArgumentError('Give a count or a percentage, such as 2 or 10%.');
  return text.endsWith('%') ? text : Number(text);
}

function atLeastOne(text: string): number {
  if (wholeNumber(text) === 0) throw new InvalidArgumentError('Give 1 or more.');
  return Number(text);
}

function withCluster(command: Command): Command {
  return command
    .option('--from <dump>', 'start from a saved cluster: a file, or a must-gather directory')
    .option('--nodes <count>', 'the size of the worker pool', wholeNumber)
    .option('--masters <count>', 'the size of the master pool', wholeNumber)
    .addOption(nodeTime('no time'))
    .addOption(
      new Option(
        '--os <system>',
        "what the modelled nodes run: coreos, or with --from each Node's own, unless given",
      ).choices(['coreos', 'debian']),
    )
    .option(
      '--max-unavailable <value>',
      'maxUnavailable for every pool but master, such as 2 or 10%',
      countOrPercentage,
    );
}

function defineSimulate(program: Command): void {
  const command = program
    .command('simulate')
    .summary('rehearse a change or a scenario on a real API server')
    .description(
      'Runs the real controller and daemons on a real API server, with modelled machines, and judges what happened. ' +
        'With no scenario, dump, input or --nodes, it runs the default scenario.',
    )
    .argument(
      '[scenario]',
      'a name from --list, or a scenario file; with --kind or --vm, names with commas between them',
    );
  const ownCluster = ['from', 'os', 'masters', 'maxUnavailable', 'nodeTime', 'start'];
  const modelledOnly = [...ownCluster, 'nodes', 'chaos', 'report'];
  withOutput(withInput(withCluster(command), { required: false }))
    .option('--workdir <directory>', 'keep the kubeconfig, logs and node roots here')
    .option('--report <file>', 'write the run as one HTML page')
    .addOption(start())
    .addOption(show())
    .option('--show-secrets', 'show likely secrets in the report')
    .option('--seed <number>', 'chooses the faults; with --chaos, the first seed', wholeNumber, 1)
    .addOption(
      new Option('--timeout <duration>', 'the longest wait for the cluster to settle')
        .argParser(duration)
        .default(duration('30m'), '30m'),
    )
    .addOption(
      new Option('--chaos <runs>', 'roll out under random faults, once for each seed')
        .argParser(atLeastOne)
        .conflicts([...ownCluster, 'filename', 'kustomize']),
    )
    .option('--good-configs', 'with --chaos: only slow boots and flapping pods, which must halt no pool')
    .addOption(new Option('--kind', "run the input, or else scenarios, on kind's nodes").conflicts(modelledOnly))
    .addOption(new Option('--vm', 'the same on virtual machines').conflicts([...modelledOnly, 'kind']))
    .option('--list', 'name the shipped scenarios')
    .action(async (scenario: string | undefined, flags: SimulateFlags) =>
      (await import('./simulate.js')).simulate(scenario, flags),
    );
  withExamples(
    command,
    'mcfg simulate',
    'mcfg simulate --from cluster.yaml -f machineconfigs/ --report run.html',
    'mcfg simulate --nodes 100 --max-unavailable 10% -f chrony.yaml -o json',
    'mcfg simulate --from cluster.yaml -f release.yaml --start 2027-03-05T18:00:00Z --node-time 10m',
    'mcfg simulate --kind -f containerd.yaml',
    'mcfg simulate canary-no-network',
    'mcfg simulate --chaos 5 --seed 42',
  );
}

function defineSandbox(program: Command): void {
  const command = program
    .command('sandbox')
    .summary('keep a simulated cluster up for kubectl')
    .description(
      'Keeps a simulated cluster up until SIGINT or SIGTERM. Prints a line that starts with "ready" once every pool has settled.',
    );
  withCluster(command)
    .requiredOption('--workdir <directory>', 'where the kubeconfig, logs and node roots go; it is kept')
    .option('--metrics-port <port>', "serve the controller's and the daemons' metrics on loopback", port)
    .action(async (flags: SandboxFlags) => (await import('./sandbox.js')).sandbox(flags));
  withExamples(
    command,
    'mcfg sandbox --nodes 5 --workdir ./sandbox',
    'kubectl --kubeconfig ./sandbox/kubeconfig get mcp',
  );
}

export function defineSimulationCommands(program: Command): void {
  defineSimulate(program);
  defineSandbox(program);
}
