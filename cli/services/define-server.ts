import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ServerServiceOptions } from '../../controller/server/service.js';
import type { UserDataOptions } from '../../controller/user-data/user-data.js';
import { UserError } from '../../shared/errors.js';
import { between, duration, port, wholeNumber, withConnection, withExamples } from '../options.js';

const MAX_TIMEOUT_MS = 3_600_000;

export interface UserDataFlags {
  serverUrl?: string;
  serverCa?: string;
  serverTokenFile?: string;
  userDataNamespace: string;
}

function httpsUrl(given: string): string {
  // A value from a Secret often ends in a newline.
  const text = given.trim();
  if (URL.canParse(text) && /^https:\/\/[^\s?#]+$/.test(text)) return text;
  throw new InvalidArgumentError('Give an https URL with no query, such as https://api-int.example.com:22623.');
}

export function defineServerCommand(program: Command): void {
  const rate = between(wholeNumber, 1, Number.POSITIVE_INFINITY, 'Give at least 1.');
  const timeout = between((text) => Math.ceil(duration(text)), 1, MAX_TIMEOUT_MS, 'Give more than 0s, up to 1h.');
  const command = program
    .command('server')
    .description("serve each pool's Ignition config to new nodes, over TLS and for a token")
    .requiredOption('--tls-cert <file>', "the server's certificate (PEM)")
    .requiredOption('--tls-key <file>', 'its private key (PEM)')
    .requiredOption('--token-file <file>', 'the bearer tokens to accept, one a line')
    .option('--address <address>', 'the address to listen on (default: all)')
    .option('--port <port>', 'the port to listen on', port, 22623)
    .option('--rate-limit <count>', 'requests a second from one address, with bursts of four times that', rate, 5)
    .addOption(
      new Option('--timeout <duration>', 'how long a client may take to send its request, or stay silent')
        .argParser(timeout)
        .default(10_000, '10s'),
    )
    .option('--bootstrap-dir <directory>', "holds the token and ca.crt for new kubelets' kubeconfig")
    .option('--apiserver-url <url>', "the API server in that kubeconfig (default: the ControllerConfig's)", httpsUrl)
    .action(async (options: ServerServiceOptions) =>
      (await import('../../controller/server/service.js')).runServerService(options),
    );
  withExamples(withConnection(command), 'mcfg server --tls-cert tls.crt --tls-key tls.key --token-file token');
}

/** The controller's flags for pointer Secrets. Each is also a variable, so that the URL can come from a Secret. */
export function withUserDataOptions(command: Command): Command {
  return command
    .addOption(
      new Option('--server-url <url>', "where new nodes reach `mcfg server`; turns on each pool's user-data Secret")
        .env('MCFG_SERVER_URL')
        .argParser(httpsUrl),
    )
    .addOption(new Option('--server-ca <file>', "the CA of that server's certificate (PEM)").env('MCFG_SERVER_CA'))
    .addOption(new Option('--server-token-file <file>', "that server's token file").env('MCFG_SERVER_TOKEN_FILE'))
    .addOption(
      new Option('--user-data-namespace <name>', 'where the user-data Secrets go')
        .env('MCFG_USER_DATA_NAMESPACE')
        .default('openshift-machine-api'),
    );
}

/** Undefined when the controller is to keep no Secrets. */
export function userDataFrom(flags: UserDataFlags): UserDataOptions | undefined {
  const { serverUrl, serverCa: caFile, serverTokenFile: tokenFile, userDataNamespace: namespace } = flags;
  if (!serverUrl) return undefined;
  if (!caFile || !tokenFile) throw new UserError('--server-url needs --server-ca and --server-token-file');
  return { serverUrl, caFile, tokenFile, namespace };
}
