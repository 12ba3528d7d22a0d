import type { MachineConfigSpec } from '../api/machine-config.js';
import { ConfigAnnotation } from '../api/names.js';
import type { Layer } from './layer.js';
import type { Stack } from './stack.js';

export interface ReleaseDefaults {
  osImage: string;
  extensionsImage: string;
  releaseVersion?: string;
}

export const OS_SETTINGS = ['osImageURL', 'baseOSExtensionsContainerImage', 'kernelType', 'fips'] as const;
export type OsSetting = (typeof OS_SETTINGS)[number];

export function isGenerated({ source }: Layer): boolean {
  return Boolean(source.metadata.annotations?.[ConfigAnnotation.generatedBy]);
}

/**
 * The configs whose value for a setting counts, of which the last wins. Nothing undoes FIPS or a special kernel, and
 * the image in a generated config is only a copy of the default of its day.
 */
export function settersOf(setting: OsSetting, layers: readonly Layer[]): Layer[] {
  const isImage = setting !== 'kernelType' && setting !== 'fips';
  return layers.filter((layer) => {
    const value = layer.spec[setting];
    return value && (isImage ? !isGenerated(layer) : value !== 'default');
  });
}

export function mergeOsSettings(stack: Stack, defaults: ReleaseDefaults): MachineConfigSpec {
  const { layers } = stack;
  const winner = (setting: OsSetting): MachineConfigSpec => settersOf(setting, layers).at(-1)?.spec ?? {};
  checkKernel(stack);
  return {
    baseOSExtensionsContainerImage:
      winner('baseOSExtensionsContainerImage').baseOSExtensionsContainerImage ?? defaults.extensionsImage,
    extensions: layers.flatMap(({ spec }) => spec.extensions ?? []),
    fips: winner('fips').fips ?? false,
    kernelArguments: layers.flatMap(({ spec }) => spec.kernelArguments ?? []),
    kernelType: winner('kernelType').kernelType ?? 'default',
    osImageURL: winner('osImageURL').osImageURL ?? defaults.osImage,
  };
}

function checkKernel(stack: Stack): void {
  const winner = settersOf('kernelType', stack.layers).at(-1);
  if (!winner) return;
  const chosen = `kernelType ${winner.spec.kernelType} from ${winner.name}`;
  for (const layer of stack.layers) {
    const { kernelType, extensions } = layer.spec;
    const spec = stack.placeOf(layer).at('spec');
    // Generated configs all say `default`, without meaning anything by it.
    if (kernelType && kernelType !== winner.spec.kernelType && !isGenerated(layer)) {
      spec.at('kernelType').warn('kernel-type-conflict', `kernelType ${kernelType} loses to ${chosen}`);
    }
    const index = extensions?.indexOf('kernel-devel') ?? -1;
    if (index < 0) continue;
    const message = `kernel-devel needs the default kernel, but the pool has ${chosen}`;
    spec.at('extensions').at(index).error('kernel-type-conflict', message, 'remove one of them');
  }
}
