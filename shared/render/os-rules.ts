import { EXTENSION_NAMES, KERNEL_TYPES, type MachineConfigSpec } from '../api/machine-config.js';
import { type Place, quote } from '../ignition/findings.js';
import { checkEach } from '../ignition/rules/context.js';

/** The fields of a MachineConfig beside its Ignition config. */
export function checkOsSettings(spec: MachineConfigSpec, place: Place): void {
  if (spec.kernelType && !KERNEL_TYPES.includes(spec.kernelType)) {
    place.at('kernelType').error('invalid-kernel-type', `${quote(spec.kernelType)} is not a kernel type`);
  }
  checkEach(spec.extensions ?? [], place.at('extensions'), (name, at) => {
    if (EXTENSION_NAMES.includes(name)) return;
    at.error(
      'unknown-extension',
      `${quote(name)} is not a known extension`,
      `use one of ${EXTENSION_NAMES.join(', ')}`,
    );
  });
  checkEach(spec.kernelArguments ?? [], place.at('kernelArguments'), (item, at) => {
    if (!item.trim()) at.warn('odd-kernel-argument', 'the kernel argument is empty', 'remove it');
    else if (item.split('"').length % 2 === 0) at.warn('odd-kernel-argument', 'a double quote is never closed');
  });
}
