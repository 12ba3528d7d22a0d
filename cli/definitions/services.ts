import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ControllerCommandOptions } from '../commands/controller.js';
import type { DaemonCommandOptions } from '../commands/daemon.js';
import type { UninstallOptions } from '../commands/uninstall.js';
import { duration, withConnection, withExamples, withOutput } from './options.js';
import { between, port } from './ranges.js';
import { defineServerCommand, userDataFrom, withUserDataOptions } from './server.js';

const LOG_LEVELS = ['debug', 'info', 'warn', 'error'];

const secondToDay = between(duration, 1000, 86_400_000, 'Give from 1s to 24h.');

function httpUrl(text: string): string {
  if (URL.canParse(text) && text.startsWith('http://')) return text;
  throw new InvalidArgumentError('Give an http URL, such as http://127.0.0.1:10248/healthz.');
}

function notEmpty(text: string): string {
  if (text === '') throw new InvalidArgumentError('It cannot be empty.');
  return text;
}

const durationOption = (flags: string, description: string, seconds: number): Option =>
  new Option(flags, description).argParser(secondToDay).default(seconds * 1000, `${seconds}s`);

function withServiceOptions(command: Command): Command {
  return withConnection(command)
    .option('--metrics-port <port>', 'serve /metrics, /healthz and /readyz on this port (default: none)', port)
    .option('--metrics-address <address>', 'the address for that port (default: all)')
    .addOption(new Option('--log-level <level>', 'the least that is logged').choices(LOG_LEVELS).default('info'));
}

function defineController(program: Command): void {
  const command = program
    .command('controller')
    .description("render each pool's configs and roll them out; of several replicas, one leads")
    .addOption(durationOption('--lease-duration <duration>', 'how long others wait for a leader that went silent', 15))
    .action(async (options: ControllerCommandOptions & Parameters<typeof userDataFrom>[0]) => {
      const userData = userDataFrom(options);
      await (await import('../commands/controller.js')).controller({ ...options, userData });
    });
  withExamples(withUserDataOptions(withServiceOptions(command)), 'mcfg controller --metrics-port 8797');
}

function defineDaemon(program: Command): void {
  const nodeName = new Option('--node-name <name>', 'the Node that this machine is').env('NODE_NAME');
  const command = program
    .command('daemon')
    .description('keep one node on its desired config; it changes files under the root, and reboots')
    .requiredOption('--root <directory>', "the node's root, such as /rootfs in a pod (no default)", notEmpty)
    .addOption(nodeName.argParser(notEmpty).makeOptionMandatory())
    .addOption(durationOption('--drift-interval <duration>', 'how often to validate the disk with no file event', 60))
    .option('--kubelet-healthz <url>', "the kubelet's health endpoint, to probe for mcd_kubelet_state", httpUrl)
    .action(async (options: DaemonCommandOptions) => (await import('../commands/daemon.js')).daemon(options));
  withExamples(withServiceOptions(command), 'mcfg daemon --root /rootfs --node-name worker-0');
}

function defineUninstall(program: Command): void {
  const command = program
    .command('uninstall')
    .helpGroup('In a cluster:')
    .description("remove mcfg from a cluster, leaving the nodes' files and your configs as they are")
    .option('--confirm', 'do it; without this, only list what would go')
    .option('--purge', 'delete the CRDs too, and so every MachineConfig and pool')
    .addOption(
      durationOption(
        '--timeout <duration>',
        'how long to wait for the controller to stop, then for guards, then for the daemons',
        60,
      ),
    )
    .action(async (options: UninstallOptions) => (await import('../commands/uninstall.js')).uninstall(options));
  withExamples(withOutput(withConnection(command)), 'mcfg uninstall', 'mcfg uninstall --confirm');
}

export function defineServiceCommands(program: Command): void {
  defineUninstall(program);
  defineController(program);
  defineDaemon(program);
  defineServerCommand(program);
}
