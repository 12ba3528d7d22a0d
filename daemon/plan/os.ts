/** What the OS must do is judged against the boot, so a setting that is already in force costs no reboot. */
import type { OsSettings } from '../../shared/disk/model.js';
import { OS_SETTINGS } from '../../shared/update/diff.js';
import type { Change, ChangeKind } from '../../shared/update/model.js';
import type { NodeContext } from '../context.js';
import { UpdateError } from '../contract.js';
import { isFipsEnabled } from '../os/boot.js';
import { bootedKernelArguments, hasArguments, planArguments } from '../os/kernel-arguments.js';
import { extensionPackages, packagesOf } from '../os/os-tool.js';
import type { OsChange } from '../records/journal.js';
import { deploymentWork } from '../validate/os.js';

export interface OsPlan {
  /** The settings to compare the target with: they differ from it only where there is work to do. */
  from: OsSettings;
  needed: Change[];
  change?: OsChange;
}

const fieldOf = (kind: ChangeKind): string => OS_SETTINGS.find((setting) => setting.kind === kind)?.path ?? kind;

function refuseUnusable({ image, kernelArguments, extensions }: OsSettings): void {
  const invalid = (message: string): UpdateError => new UpdateError('InvalidConfig', message);
  const argument = kernelArguments.find((each) => /\p{Cc}/u.test(each) || each.split('"').length % 2 === 0);
  if (argument)
    throw invalid(`the kernel argument ${JSON.stringify(argument)} has an open quote or a control character`);
  const extension = extensions.find((each) => extensionPackages(each).length === 0);
  if (extension !== undefined) throw invalid(`the extension ${JSON.stringify(extension)} is unknown`);
  if (/[\s\p{Cc}]/u.test(image)) throw invalid(`the osImageURL ${JSON.stringify(image)} is not the name of an image`);
}

/** A node that was installed in FIPS mode may join with a config that does not mention it. */
function refuseFipsChange({ files }: NodeContext, from: OsSettings, to: OsSettings): void {
  if (!to.fips || (isFipsEnabled(files) ?? from.fips)) return;
  throw new UpdateError(
    'Unreconcilable',
    'detected change to FIPS flag; the config asks for it, and the node has it off',
    {
      hint: 'FIPS mode is chosen when a node is installed.',
    },
  );
}

function argumentsNeedWork({ files, osTool }: NodeContext, from: string[], to: string[]): boolean {
  const booted = bootedKernelArguments(files) ?? [];
  if (to.some((argument) => !booted.includes(argument))) return true;
  if (from.join(' ') === to.join(' ')) return false;
  if (osTool?.can.includes('kernelArguments')) return !hasArguments(booted, to, planArguments(booted, from, to));
  // Whatever this node has booted with, no config put it there.
  return false;
}

function refuseUnsupported({ osTool }: NodeContext, kinds: ChangeKind[]): void {
  const fields = kinds.filter((kind) => !osTool?.can.includes(kind)).map(fieldOf);
  if (fields.length === 0) return;
  const has = osTool ? 'only bootc, which changes nothing but the image' : 'neither rpm-ostree nor bootc';
  throw new UpdateError('UnsupportedChange', `cannot change ${fields.join(', ')}: the node has ${has}`, {
    hint: "Take that out of the pool's configs, or move the node to a pool without it.",
  });
}

export async function planOs(node: NodeContext, from: OsSettings, to: OsSettings): Promise<OsPlan> {
  refuseUnusable(to);
  if (!node.run) return { from, needed: [] };
  refuseFipsChange(node, from, to);

  const changesArguments = argumentsNeedWork(node, from.kernelArguments, to.kernelArguments);
  const dropPackages = packagesOf(from).filter((name) => !packagesOf(to).includes(name));
  const matters = changesArguments || to.image || dropPackages.length + packagesOf(to).length > 0;
  const booted = matters ? await node.osTool?.booted() : undefined;
  const kinds = new Set(deploymentWork(from, to, dropPackages, booted));
  if (changesArguments) kinds.add('kernelArguments');
  refuseUnsupported(node, [...kinds]);
  if (!booted || kinds.size === 0) return { from: to, needed: [] };

  const side = (kind: ChangeKind): OsSettings => (kinds.has(kind) ? from : to);
  const kernelArguments = changesArguments
    ? planArguments(bootedKernelArguments(node.files) ?? [], from.kernelArguments, to.kernelArguments)
    : undefined;
  return {
    from: {
      ...to,
      image: side('osImage').image,
      kernelArguments: side('kernelArguments').kernelArguments,
      extensions: side('extensions').extensions,
      kernelType: side('kernelType').kernelType,
    },
    needed: [...kinds].map((kind) => ({ kind, path: fieldOf(kind), change: 'modified' })),
    change: { to, previous: booted.id, dropPackages, kernelArguments },
  };
}
