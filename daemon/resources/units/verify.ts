import type { Disk } from '../../../shared/disk/model.js';
import { MASK_TARGET, SYSTEMD_DIRECTORY } from '../../../shared/disk/paths.js';
import type { Files } from '../../host/host.js';
import { findUnitFile, installationOf, VENDOR_DIRECTORIES } from '../../os/unit-files.js';
import { dependencyDirectories, enablingLinks, ignitionPresets } from '../../os/unit-links.js';
import { type Inspection, mismatch, reportNotInForce } from '../resource.js';

function checkUnmasked({ tree, findings }: Inspection, disk: Disk): void {
  for (const [name, { masked }] of disk.units) {
    const path = `${SYSTEMD_DIRECTORY}/${name}`;
    if (masked === false && !disk.entries.has(path) && tree.stat(path)?.target === MASK_TARGET) {
      findings.push(mismatch('mask', 'unit', path, 'masked'));
    }
  }
}

/** Disabling only takes away links under /etc that no config declares. */
function warnOfStillEnabled({ tree, warnings }: Inspection, disk: Disk): void {
  const disabled = [...disk.units].filter(([, { enabled, masked }]) => enabled === false && !masked);
  if (disabled.length === 0) return;
  const [packagedLinks, ownLinks] = [enablingLinks(tree, VENDOR_DIRECTORIES), enablingLinks(tree)];
  for (const [name] of disabled) {
    const unit = findUnitFile(tree, name);
    if (!unit || unit.masked) continue;
    const [link] = [...packagedLinks(unit.name), ...ownLinks(unit.name).filter((path) => disk.entries.has(path))];
    const isStatic = !disk.entries.has(unit.path) && Object.values(installationOf(tree, unit)).flat().length === 0;
    const why = link
      ? `${link} still pulls it in`
      : isStatic && 'it has no [Install] section, and other units start it';
    if (why) warnings.push(`enabled: false has no effect on ${name}: ${why}. Use mask: true to keep it from running`);
  }
}

function checkEnabled(inspection: Inspection, disk: Disk): void {
  const { tree, state, findings, warnings } = inspection;
  const declared = [...disk.units].filter(([, { enabled, masked }]) => enabled !== undefined && !masked);
  if (declared.length === 0) return;
  const [linksOf, firstBoot] = [enablingLinks(tree), ignitionPresets(tree)];
  // Upstream never held a spec 2 node to this, so a node that it left is not held to it either.
  const binding = disk.specVersion.startsWith('3') || state.ledger.config !== undefined;

  for (const [name, { enabled }] of declared) {
    const unit = findUnitFile(tree, name);
    if (!unit || unit.masked) {
      if (enabled)
        reportNotInForce(
          inspection,
          name,
          `${name} cannot be enabled: ${unit ? 'it is masked on' : 'it is not on'} the node`,
        );
      continue;
    }
    const isEnabled = linksOf(unit.name).some((link) => enabled || !disk.entries.has(link));
    if (isEnabled === enabled || firstBoot(name) === enabled) continue;
    if (enabled && installationOf(tree, unit).links.length === 0) continue;
    const finding = mismatch('enabled', 'unit', name, enabled ? 'disabled, not enabled' : 'enabled, not disabled');
    if (binding) findings.push(finding);
    else warnings.push(finding.message);
  }
}

export function checkUnits(inspection: Inspection, disk: Disk): void {
  checkUnmasked(inspection, disk);
  checkEnabled(inspection, disk);
  warnOfStillEnabled(inspection, disk);
}

export function unitPaths(files: Files, { units }: Disk): string[] {
  const declared = [...units].filter(([, { enabled, masked }]) => enabled !== undefined || masked !== undefined);
  if (declared.length === 0) return [];
  const directories = [SYSTEMD_DIRECTORY, ...dependencyDirectories(files)];
  return declared.flatMap(([name]) => directories.map((directory) => `${directory}/${name}`));
}
