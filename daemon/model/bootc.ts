import { type Command, FLAG, parse, subcommands, TEXT } from './commands.js';
import { checksumOf, type Deployment, type Deployments } from './deployments.js';
import type { Images } from './images.js';

function describe(deployment: Deployment | undefined): object | null {
  if (!deployment) return null;
  const { image, isLocal, serial, packages } = deployment;
  const transport = isLocal ? 'containers-storage' : 'registry';
  return {
    image: { image: { image, transport }, imageDigest: `sha256:${'d'.repeat(64)}` },
    incompatible: packages.length > 0,
    ostree: { checksum: checksumOf(deployment), deploySerial: serial, stateroot: 'default' },
  };
}

/** Evidence: bootc's crates/lib/src/spec.rs, and docs/src/{relationships,booting-local-builds}.md. */
export function bootc(deployments: Deployments, images: Images): Command {
  return subcommands({
    // --booted is accepted and ignored, as it is before bootc 1.1.7.
    status: (args) => {
      if (parse(args, { format: TEXT, booted: FLAG }).values.format !== 'json')
        throw new Error('only JSON is modelled');
      const { booted, staged, entries } = deployments;
      const status = {
        staged: describe(staged),
        booted: describe(booted),
        rollback: describe(entries.find((entry) => entry !== booted)),
        rollbackQueued: entries[0] !== booted,
      };
      return JSON.stringify({ apiVersion: 'org.containers.bootc/v1', kind: 'BootcHost', status });
    },
    switch: (args, { environment }) => {
      const { values, positionals } = parse(args, { transport: TEXT }, 1);
      const [[image = ''], { booted, next }] = [positionals, deployments];
      if (booted.packages.length > 0) throw new Error('Deployment contains local rpm-ostree modifications');
      if (image === next.image) return 'Image specification is unchanged.\n';
      const isLocal = values.transport === 'containers-storage';
      images.openForOstree(image, isLocal, environment?.HTTPS_PROXY);
      const [dropped = [], added = []] = [booted.image, image].map((each) => images.describe(each).kernelArguments);
      const kernelArguments = [...next.kernelArguments.filter((each) => !dropped.includes(each)), ...added];
      deployments.stage({ image, isLocal, kernelArguments });
      return '';
    },
  });
}
