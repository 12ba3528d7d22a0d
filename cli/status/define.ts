import { type Command, Option } from 'commander';
import { withInput } from '../input/options.js';
import { asClusterCommand, duration, fromDump } from '../options.js';
import type { StatusOptions } from './status.js';
import type { WaitOptions } from './wait.js';

const DEFAULT_TIMEOUT_MS = 30 * 60_000;

export function defineStatus(program: Command): void {
  const command = program
    .command('status')
    .description('show pools, nodes and what each is waiting for; exits 1 if any has failed or drifted')
    .argument('[subject]', 'mcp/NAME, node/NAME, mc/NAME, or kubeletconfig/NAME and the like (default: every pool)')
    .option('-w, --watch', 'show each change until interrupted')
    .addOption(fromDump('watch'))
    .action(async (subject: string | undefined, options: StatusOptions) =>
      (await import('./status.js')).status(subject, options),
    );
  asClusterCommand(
    command,
    'mcfg status -w',
    'mcfg status node/worker-17',
    'mcfg status mc/50-ntp',
    'mcfg status --from must-gather/',
  );
}

export function defineWait(program: Command): void {
  const command = withInput(program.command('wait'), { required: false })
    .description('wait until configs are on, or off, every node, or a pool is updated; exits 1 on a failure')
    .argument(
      '[subject]',
      'mc/NAME, mcp/NAME, release/X.Y.Z, or kubeletconfig/NAME and the like; with -f, everything in the input',
    )
    .addOption(new Option('--for <goal>', 'what to wait for').choices(['applied', 'removed']).default('applied'))
    .addOption(
      new Option('--timeout <duration>', 'when to give up; 0 looks once')
        .argParser(duration)
        .default(DEFAULT_TIMEOUT_MS, '30m'),
    )
    .option('--fail-if-paused', 'fail at a paused pool, rather than wait for it to be resumed')
    .option('--progress', 'report ordinary progress too, as on a terminal')
    .action(async (subject: string | undefined, options: WaitOptions) =>
      (await import('./wait.js')).wait(subject, options),
    );
  asClusterCommand(
    command,
    'kubectl apply -f 50-ntp.yaml && mcfg wait mc/50-ntp --for=applied',
    'kubectl apply -f machineconfigs/ && mcfg wait -f machineconfigs/',
    'mcfg wait mcp/worker',
    'mcfg wait release/4.21.3 --timeout=8h',
    'kubectl delete mc 50-ntp && mcfg wait mc/50-ntp --for=removed --timeout=2h',
  );
}
