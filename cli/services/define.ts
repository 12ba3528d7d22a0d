import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ControllerServiceOptions } from '../../controller/service.js';
import type { DaemonServiceOptions } from '../../daemon/service.js';
import { between, duration, durationOption, port, withConnection, withExamples } from '../options.js';
import { defineServerCommand, userDataFrom, withUserDataOptions } from './define-server.js';

const LOG_LEVELS = ['debug', 'info', 'warn', 'error'];

const upToYear = between(duration, 0, 8760 * 3_600_000, 'Give at most a year (8760h).');

function httpUrl(text: string): string {
  if (URL.canParse(text) && text.startsWith('http://')) return text;
  throw new InvalidArgumentError('Give an http URL, such as http://127.0.0.1:10248/healthz.');
}

function notEmpty(text: string): string {
  if (text === '') throw new InvalidArgumentError('It cannot be empty.');
  return text;
}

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
    .option('--default-soak <duration>', 'for pools that set no rollout.soak (default: 2m)', upToYear)
    .option('--default-health-timeout <duration>', 'for pools that set no healthTimeout (default: 30m)', upToYear)
    .action(async (options: ControllerServiceOptions & Parameters<typeof userDataFrom>[0]) => {
      const userData = userDataFrom(options);
      await (await import('../../controller/service.js')).runControllerService({ ...options, userData });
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
    .action(async (options: DaemonServiceOptions) =>
      (await import('../../daemon/service.js')).runDaemonService(options),
    );
  withExamples(withServiceOptions(command), 'mcfg daemon --root /rootfs --node-name worker-0');
}

export function defineServiceCommands(program: Command): void {
  defineController(program);
  defineDaemon(program);
  defineServerCommand(program);
}
