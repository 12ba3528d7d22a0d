import { type Command, FLAG, parse, subcommands, TEXT } from './commands.js';
import { checksumOf, type Deployment, type Deployments } from './deployments.js';

function describe(deployment: Deployment | undefined): object | null {
  if (!deployment) return null;
  return {
    image: { image: { image: deployment.image, transport: 'registry' }, imageDigest: `sha256:${'d'.repeat(64)}` },
    ostree: { checksum: checksumOf(deployment), deploySerial: 0, stateroot: 'default' },
  };
}

export function bootc(deployments: Deployments): Command {
  return subcommands({
    status: (args) => {
      const { values } = parse(args, { format: TEXT, booted: FLAG });
      if (values.format !== 'json') throw new Error('only --format=json is modelled');
      const { booted, staged, entries } = deployments;
      const others = values.booted ? [] : [staged, entries.find((entry) => entry !== booted)];
      const status = { staged: describe(others[0]), booted: describe(booted), rollback: describe(others[1]) };
      return JSON.stringify({ apiVersion: 'org.containers.bootc/v1', kind: 'BootcHost', status });
    },
    switch: (args) => {
      const [image] = parse(args, {}, 1).positionals;
      if (image === deployments.next.image) return 'Image specification is unchanged.\n';
      deployments.stage({ image });
      return '';
    },
    rollback: (args) => {
      parse(args, {});
      deployments.rollBack();
      deployments.staged = undefined;
      return '';
    },
  });
}

export function ostree(deployments: Deployments): Command {
  const undeploy: Command = (args) => {
    if (parse(args, {}, 1).positionals[0] !== '0') throw new Error('only the first deployment is modelled');
    if (deployments.next === deployments.booted) throw new Error('Cannot undeploy currently booted deployment 0');
    deployments.dropPending();
    return '';
  };
  return subcommands({ admin: subcommands({ undeploy }) });
}
