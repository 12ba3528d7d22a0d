import { readByCrd } from '../api/check-object.js';
import type { MachineConfig, MachineConfigSpec } from '../api/machine-config.js';
import { MACHINE_CONFIG_SPEC } from '../ignition/fields.js';
import { Findings, type Place } from '../ignition/findings.js';
import { validateMachineConfigSpec } from '../ignition/generated/validators.js';
import { isObject } from '../ignition/json.js';
import { readIgnition } from '../ignition/parse.js';
import { readShape } from '../ignition/read-shape.js';
import { placeInSource } from '../ignition/source-path.js';
import { translate } from '../ignition/translate.js';
import type { ParsedIgnition, Resource, Spec3Config } from '../ignition/types.js';
import { reportUnknownKey } from '../ignition/unknown-keys.js';
import { RENDERED_VERSION } from '../ignition/versions.js';
import { ContentsChecker } from './contents-rules.js';
import { checkHostFields } from './host-rules.js';
import { checkForNodes, checkLayout, checkOsSettings, warnOfFirstBoot } from './node-rules.js';
import { isRenderedConfig } from './sources.js';

/** One MachineConfig, read, checked and translated. It may be merged unless its findings have failed. */
export interface Layer {
  name: string;
  source: MachineConfig;
  spec: MachineConfigSpec;
  /** Absent when the MachineConfig has no Ignition config. */
  parsed?: ParsedIgnition;
  config: Spec3Config;
  decompressedSizes: Map<Resource, number>;
  findings: Findings;
}

const SPEC_TABLE = { shape: MACHINE_CONFIG_SPEC, validate: validateMachineConfigSpec };
export const EMPTY_CONFIG: Spec3Config = { ignition: { version: RENDERED_VERSION.name } };

export function readLayer(source: MachineConfig): Layer {
  const findings = new Findings();
  const spec = readSpec(source.spec, findings.root);
  const contents = new ContentsChecker();
  const parsed = spec.config === undefined ? undefined : readIgnition(spec.config, findings.ignition);
  let config = EMPTY_CONFIG;
  if (parsed) {
    const wellFormed = !findings.failed;
    checkForNodes(parsed, findings.ignition, contents);
    // Nodes read a rendered config in its own version, so it needs no spec 3 form.
    if (!isRenderedConfig(source)) {
      warnOfFirstBoot(parsed, findings.ignition);
      config = translate(parsed, findings.ignition, { wellFormed });
      checkLayout(config, placeInSource(parsed, config, findings.ignition));
    }
  }
  if (!isRenderedConfig(source)) checkHostFields(spec, config, findings.root.at('spec'));
  return { name: source.metadata.name, source, spec, parsed, config, decompressedSizes: contents.sizes, findings };
}

function readSpec(raw: unknown, root: Place): MachineConfigSpec {
  const place = root.at('spec');
  if (raw === undefined || raw === null) return {};
  if (!isObject(raw)) {
    place.error('wrong-type', 'must be an object', 'check the indentation of the keys under it');
    return {};
  }
  const { value, place: rest } = readShape(SPEC_TABLE, raw, place, {
    minor: 0,
    onUnknown: (at, key, shape) => reportUnknownKey(at, key, shape.keys()),
  });
  checkOsSettings(value, rest);
  const { host, nodeSelector, groups, ...others } = value;
  const hasOwnFields = (host ?? nodeSelector ?? groups) !== undefined;
  return hasOwnFields ? { ...others, ...readByCrd({ host, nodeSelector, groups }, root) } : value;
}
