/** Evidence: rpm-ostree's src/app/rpmostree-builtin-*.cxx, and src/daemon/rpmostreed-transaction-types.cxx. */
import { type Command, FLAG, LIST, parse, subcommands } from './commands.js';
import { checksumOf, type Deployment, type Deployments } from './deployments.js';
import type { Images } from './images.js';

const REGISTRY = 'ostree-unverified-registry:';
const LOCAL = 'ostree-unverified-image:containers-storage:';
const ANY = Number.POSITIVE_INFINITY;

function status(deployments: Deployments, args: string[]): string {
  const { values } = parse(args, { json: FLAG, booted: FLAG });
  if (!values.json) throw new Error('only --json is modelled');
  const { booted, staged, entries } = deployments;
  const describe = (deployment: Deployment): object => ({
    id: `mcfg-${checksumOf(deployment)}.${deployment.serial}`,
    checksum: checksumOf(deployment),
    booted: deployment === booted,
    staged: deployment === staged,
    'container-image-reference': (deployment.isLocal ? LOCAL : REGISTRY) + deployment.image,
    'requested-packages': deployment.packages,
    'requested-base-removals': deployment.removedPackages,
  });
  const listed = values.booted ? [booted] : [...(staged ? [staged] : []), ...entries];
  return JSON.stringify({ deployments: listed.map(describe), transaction: null });
}

function kargs(deployments: Deployments, args: string[]): string {
  const { values } = parse(args, { delete: LIST, append: LIST });
  const kernelArguments = [...deployments.next.kernelArguments];
  if (args.length === 0) return `${kernelArguments.join(' ')}\n`;
  for (const argument of values.delete ?? []) {
    if (!kernelArguments.includes(argument)) throw new Error(`No karg '${argument}' found`);
    kernelArguments.splice(kernelArguments.indexOf(argument), 1);
  }
  deployments.stage({ kernelArguments: [...kernelArguments, ...(values.append ?? [])] });
  return '';
}

/** The pull is made by rpm-ostreed, which does not see the client's proxy. A rebase ignores bootc's kargs.d. */
function rebase(deployments: Deployments, images: Images, args: string[]): string {
  const [reference = ''] = parse(args, { experimental: FLAG }, 1).positionals;
  const transport = [REGISTRY, LOCAL].find((each) => reference.startsWith(each));
  if (!transport) throw new Error(`Invalid refspec ${reference}`);
  const [image, isLocal] = [reference.slice(transport.length), transport === LOCAL];
  if (image === deployments.next.image) throw new Error(`Old and new refs are equal: ${reference}`);
  images.openForOstree(image, isLocal, undefined);
  deployments.stage({ image, isLocal });
  return '';
}

function adding(present: string[], names: string[] = []): string[] {
  const repeated = names.find((name) => present.includes(name));
  if (repeated) throw new Error(`Package/capability '${repeated}' is already requested`);
  return [...present, ...names];
}

function removing(present: string[], names: string[] = []): string[] {
  const unknown = names.find((name) => !present.includes(name));
  if (unknown) throw new Error(`Package/capability '${unknown}' is not currently requested`);
  return present.filter((name) => !names.includes(name));
}

export function rpmOstree(deployments: Deployments, images: Images, missingPackages: string[] = []): Command {
  const staging =
    (change: (args: string[], next: Deployment) => Partial<Deployment>): Command =>
    (args) => {
      const missing = args.find((name) => missingPackages.includes(name));
      if (missing) throw new Error(`Packages not found: ${missing}`);
      deployments.stage(change(args, deployments.next));
      return '';
    };
  return subcommands({
    status: (args) => status(deployments, args),
    kargs: (args) => kargs(deployments, args),
    rebase: (args) => rebase(deployments, images, args),
    install: staging((args, next) => ({ packages: adding(next.packages, parse(args, {}, 1, ANY).positionals) })),
    uninstall: staging((args, next) => ({ packages: removing(next.packages, parse(args, {}, 1, ANY).positionals) })),
    override: subcommands({
      remove: staging((args, next) => {
        const { values, positionals } = parse(args, { install: LIST }, 1, ANY);
        return {
          packages: adding(next.packages, values.install),
          removedPackages: adding(next.removedPackages, positionals),
        };
      }),
      reset: staging((args, next) => {
        const { values, positionals } = parse(args, { uninstall: LIST }, 1, ANY);
        return {
          packages: removing(next.packages, values.uninstall),
          removedPackages: removing(next.removedPackages, positionals),
        };
      }),
    }),
    cleanup: (args) => {
      if (!parse(args, { pending: FLAG }).values.pending)
        throw new Error('At least one cleanup option must be specified');
      deployments.dropPending();
      return '';
    },
  });
}
