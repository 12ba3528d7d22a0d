/** What the OS must do is judged against the boot, so a setting that is already in force costs no reboot. */

import { isDeepStrictEqual } from 'node:util';
import type { OsSettings } from '../../../shared/disk/model.js';
import { OS_SETTINGS } from '../../../shared/update/diff.js';
import type { ChangeKind } from '../../../shared/update/model.js';
import type { NodeContext } from '../../context.js';
import { UpdateError } from '../../contract.js';
import { isFipsEnabled } from '../../os/boot.js';
import type { EffectRecords, OsChange } from '../../records/journal.js';
import type { Planning } from '../resource.js';
import {
  bootedKernelArguments,
  hasArguments,
  lackingArguments,
  planArguments,
  splitUnexpected,
} from './kernel-arguments.js';
import { knowsImage, packagesOf } from './os-tool.js';
import { deploymentWork } from './verify.js';

const fieldOf = (kind: ChangeKind): string => OS_SETTINGS.find((setting) => setting.kind === kind)?.path ?? kind;

/** A node that was installed in FIPS mode may join with a config that does not mention it. */
function refuseFipsChange({ files }: NodeContext, from: OsSettings, to: OsSettings): void {
  if (!to.fips || (isFipsEnabled(files) ?? from.fips)) return;
  const message = 'detected change to FIPS flag; the config asks for it, and the node has it off';
  throw new UpdateError('Unreconcilable', message, { hint: 'FIPS mode is chosen when a node is installed.' });
}

function refuseUnsupported({ files, osTool }: NodeContext, kinds: ChangeKind[]): void {
  const fields = kinds.filter((kind) => !osTool?.can.includes(kind)).map(fieldOf);
  if (fields.length === 0) return;
  const otherwise = files.stat('/usr/sbin/grubby')
    ? 'grubby, which mcfg does not support'
    : "neither rpm-ostree, bootc, ostree nor Debian's GRUB";
  const message = `cannot change ${fields.join(', ')}: the node has ${osTool?.description ?? otherwise}`;
  const hint = "Take that out of the pool's configs, or move the node to a pool without it.";
  throw new UpdateError('UnsupportedChange', message, { hint });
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

export async function planOs(planning: Planning): Promise<EffectRecords> {
  const { node, state, baseline } = planning;
  const { run, osTool } = node;
  const [from, to] = [state.bootedOs ?? planning.from.os, planning.to.os];
  // It differs from the target only where there is work to do.
  baseline.os = run ? { ...to } : from;
  if (!run) return {};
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
    return { discardsPending: (knowsImage(osTool) && differs) || undefined };
  }
  await osTool?.trial?.check();

  if (kinds.has('osImage')) baseline.os.image = from.image;
  for (const kind of kinds) {
    if (kind in from) Object.assign(baseline.os, { [kind]: from[kind as keyof OsSettings] });
    planning.extraChanges.push({ kind, path: fieldOf(kind), change: 'modified' });
  }
  const os = { to, previous: booted.id, dropPackages, kernelArguments };
  planning.images.push(...((await osTool?.imagesFor(os)) ?? []));
  return { os };
}
