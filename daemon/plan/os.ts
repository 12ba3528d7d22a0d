/** What the OS must do is judged against the boot, so a setting that is already in force costs no reboot. */
import { isDeepStrictEqual } from 'node:util';
import type { OsSettings } from '../../shared/disk/model.js';
import { OS_SETTINGS } from '../../shared/update/diff.js';
import type { Change, ChangeKind } from '../../shared/update/model.js';
import type { NodeContext } from '../context.js';
import { UpdateError } from '../contract.js';
import { isFipsEnabled } from '../os/boot.js';
import {
  bootedKernelArguments,
  hasArguments,
  lackingArguments,
  planArguments,
  splitUnexpected,
} from '../os/kernel-arguments.js';
import { knowsImage, packagesOf } from '../os/os-tool.js';
import type { OsChange } from '../records/journal.js';
import { deploymentWork } from '../validate/os.js';

export interface OsPlan {
  /** The settings to compare the target with: they differ from it only where there is work to do. */
  from: OsSettings;
  needed: Change[];
  change?: OsChange;
  discardsPending?: boolean;
}

const fieldOf = (kind: ChangeKind): string => OS_SETTINGS.find((setting) => setting.kind === kind)?.path ?? kind;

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

function refuseUnsupported({ files, osTool }: NodeContext, kinds: ChangeKind[]): void {
  const fields = kinds.filter((kind) => !osTool?.can.includes(kind)).map(fieldOf);
  if (fields.length === 0) return;
  const otherwise = files.stat('/usr/sbin/grubby')
    ? 'grubby, which mcfg does not support'
    : "neither rpm-ostree, bootc, ostree nor Debian's GRUB";
  throw new UpdateError(
    'UnsupportedChange',
    `cannot change ${fields.join(', ')}: the node has ${osTool?.description ?? otherwise}`,
    {
      hint: "Take that out of the pool's configs, or move the node to a pool without it.",
    },
  );
}

/** Undefined if the boot has them as they should be. */
function argumentWork({ files, osTool }: NodeContext, from: string[], to: string[]): OsChange['kernelArguments'] {
  const expected = [...from, ...to];
  const ours = osTool?.ownArguments ? splitUnexpected(osTool.ownArguments(), expected) : from;
  const booted = bootedKernelArguments(files, expected) ?? [];
  const change = planArguments(booted, ours, to);
  if (lackingArguments(booted, to).length > 0) return change;
  // Without a tool for them, no config put there what this node has booted with.
  if (from.join(' ') === to.join(' ') || !osTool?.can.includes('kernelArguments')) return undefined;
  return hasArguments(booted, to, change) ? undefined : change;
}

export async function planOs(node: NodeContext, from: OsSettings, to: OsSettings): Promise<OsPlan> {
  const { run, osTool } = node;
  if (!run) return { from, needed: [] };
  refuseFipsChange(node, from, to);

  const kernelArguments = argumentWork(node, from.kernelArguments, to.kernelArguments);
  const dropPackages = packagesOf(from).filter((name) => !packagesOf(to).includes(name));
  const matters = kernelArguments || to.image || dropPackages.length + packagesOf(to).length > 0;
  const booted = matters ? await osTool?.booted() : undefined;
  const kinds = new Set(deploymentWork(from, to, dropPackages, knowsImage(osTool) ? booted : undefined));
  if (kernelArguments) kinds.add('kernelArguments');
  refuseUnsupported(node, [...kinds]);
  if (!booted || kinds.size === 0) {
    // The node may have fallen back from a deployment with the old settings, which is still the one to boot next.
    const differs = !isDeepStrictEqual({ ...from, extensionsImage: '' }, { ...to, extensionsImage: '' });
    return { from: to, needed: [], discardsPending: (knowsImage(osTool) && differs) || undefined };
  }
  await osTool?.trial?.check();

  const side = (kind: ChangeKind): OsSettings => (kinds.has(kind) ? from : to);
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
