/** The booted OS is believed, never the daemon's notes or what is staged. */

import type { Disk, OsSettings } from '../../../shared/disk/model.js';
import { redact } from '../../../shared/secrets.js';
import type { ChangeKind } from '../../../shared/update/model.js';
import type { NodeContext } from '../../context.js';
import type { Finding } from '../../contract.js';
import { isFipsEnabled } from '../../os/boot.js';
import type { OsChange } from '../../records/journal.js';
import { type Inspection, quote } from '../resource.js';
import { bootedKernelArguments, hasArguments, lackingArguments } from './kernel-arguments.js';
import {
  type Deployment,
  extensionPackages,
  isKernelPackage,
  isSameImage,
  KERNEL_PACKAGES,
  knowsImage,
  packagesOf,
} from './os-tool.js';
import { otherUpdaters } from './other-updaters.js';

function finding(kind: ChangeKind, detail: string, message = detail): Finding {
  return { kind, path: kind === 'osImage' ? 'osImageURL' : kind, detail: redact(detail), message: redact(message) };
}

function checkArguments({ state }: Inspection, wanted: string[], booted: string[]): Finding[] {
  const lacking = lackingArguments(booted, wanted).join(' ');
  const undone = state.bootedOs?.kernelArguments ?? [];
  const left = lackingArguments([...wanted, ...lackingArguments(booted, undone)], undone).join(' ');
  if (lacking)
    return [finding('kernelArguments', `missing ${lacking}`, `missing expected kernel arguments: [${lacking}]`)];
  return left ? [finding('kernelArguments', `still ${left}`, `kernel arguments of an undone update: [${left}]`)] : [];
}

function checkDeployment(os: OsSettings, booted: Deployment): Finding[] {
  const found: Finding[] = [];
  // One package is enough, as their names vary with the release that installed them.
  const lacks = (packages: string[]): boolean => !packages.some((name) => booted.packages.includes(name));
  if (os.image && !isSameImage(os.image, booted.image)) {
    const message = `expected target osImageURL ${quote(os.image)}, have ${quote(booted.image)}`;
    found.push(finding('osImage', `booted ${booted.image || 'no image'}`, message));
  }
  const lacking = os.extensions.filter((extension) => lacks(extensionPackages(extension))).join(' ');
  if (lacking) found.push(finding('extensions', `missing ${lacking}`, `missing expected extensions: [${lacking}]`));
  if (os.kernelType !== 'default' && lacks(KERNEL_PACKAGES[os.kernelType])) {
    found.push(finding('kernelType', `the ${os.kernelType} kernel is not installed`));
  }
  return found;
}

export async function checkOs(inspection: Inspection, { os }: Disk): Promise<void> {
  const { node, tree, state, findings, warnings } = inspection;
  if (node.run) warnings.push(...otherUpdaters(tree));
  const showsBoot = node.run !== undefined || !state.osOnlyReported;
  const booted = showsBoot
    ? bootedKernelArguments(tree, [...os.kernelArguments, ...(state.bootedOs?.kernelArguments ?? [])])
    : undefined;
  if (booted) findings.push(...checkArguments(inspection, os.kernelArguments, booted));
  if (os.fips && showsBoot && isFipsEnabled(tree) === false) findings.push(finding('fips', 'FIPS mode is off'));

  const deployed = Object.entries({
    osImageURL: os.image !== '',
    extensions: os.extensions.length > 0,
    kernelType: os.kernelType !== 'default',
  }).flatMap(([field, isSet]) => (isSet ? [field] : []));
  if (knowsImage(node.osTool) && deployed.length > 0) findings.push(...checkDeployment(os, await node.osTool.booted()));

  const unchecked = [
    ...(!booted && os.kernelArguments.length > 0 ? ['kernelArguments'] : []),
    ...(knowsImage(node.osTool) ? [] : deployed),
  ];
  const why = node.run ? 'the node has neither rpm-ostree nor bootc' : 'this root is not running';
  if (unchecked.length > 0) warnings.push(`not checked, as ${why}: ${unchecked.join(', ')}`);
}

/** With nothing to ask, the old config is all there is to go by. */
export function deploymentWork(
  from: OsSettings,
  to: OsSettings,
  dropPackages: string[],
  booted?: Deployment,
): ChangeKind[] {
  const deployment = booted ?? { id: '', image: from.image, packages: packagesOf(from), removedPackages: [] };
  const lacking = checkDeployment(to, deployment).map(({ kind }) => kind as ChangeKind);
  const surplus = dropPackages.filter((name) => booted?.packages.includes(name));
  return [...lacking, ...surplus.map((name): ChangeKind => (isKernelPackage(name) ? 'kernelType' : 'extensions'))];
}

export async function isInForce({ files, osTool }: NodeContext, change: OsChange): Promise<boolean> {
  if (!osTool) return false;
  if (await osTool.trial?.hasBooted(change)) return true;
  const { to, dropPackages, kernelArguments } = change;
  if (knowsImage(osTool) && deploymentWork(to, to, dropPackages, await osTool.booted()).length > 0) return false;
  if (!kernelArguments) return true;
  return hasArguments(bootedKernelArguments(files, kernelArguments.named) ?? [], to.kernelArguments, kernelArguments);
}
