import { flag, listOf, shape, text } from './fields.js';

/** The spec of a MachineConfig, around its Ignition config. */
export const MACHINE_CONFIG_SPEC = shape({
  baseOSExtensionsContainerImage: text,
  config: { type: 'any' },
  extensions: listOf(text),
  fips: flag,
  kernelArguments: listOf(text),
  kernelType: text,
  osImageURL: text,
});
