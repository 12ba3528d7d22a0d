import { Place } from '../ignition/findings.js';
import { compact } from '../ignition/json.js';
import type { MergeNode } from '../ignition/merge.js';
import { checkRules } from '../ignition/rules/config.js';
import { checkEach } from '../ignition/rules/context.js';
import { pathOf } from '../ignition/rules/nodes.js';
import { nameOf } from '../ignition/rules/units.js';
import type { Resource, Spec2Unit, Spec3Config, Spec3File } from '../ignition/types.js';
import { RENDERED_VERSION } from '../ignition/versions.js';
import { ContentsChecker } from './contents-rules.js';
import { EMPTY_CONFIG, type Layer } from './layer.js';
import { checkLayout } from './node-rules.js';
import { Provenance } from './provenance.js';
import type { Stack } from './stack.js';

/** The Ignition config of a pool. Sources that are each valid can still merge into one that is not. */
export function mergeIgnition(stack: Stack): Spec3Config {
  const config = withFileDefaults((stack.tree.value() as Spec3Config | undefined) ?? EMPTY_CONFIG, stack.layers);
  checkMerged(config, stack);
  for (const layer of stack.layers) warnOfIgnoredOverrides(layer, stack);
  return config;
}

/**
 * Running nodes always overwrite, so new nodes must too. An empty compression is left out once a second config has
 * been merged in and not before: that is what upstream hashes.
 */
function withFileDefaults(config: Spec3Config, layers: readonly Layer[]): Spec3Config {
  const dropEmpty = layers.some(({ parsed }, index) => index > 0 && parsed);
  const files = config.storage?.files?.map((file): Spec3File => {
    const overwritten = file.overwrite === undefined ? { ...file, overwrite: true } : file;
    if (!dropEmpty || file.contents?.compression !== '') return overwritten;
    return compact({ ...overwritten, contents: compact({ ...file.contents, compression: undefined }) });
  });
  return files ? { ...config, storage: { ...config.storage, files } } : config;
}

function checkMerged(config: Spec3Config, stack: Stack): void {
  const provenance = new Provenance(stack);
  const originOf = (target: string): string => ` (from ${provenance.ownerOf(target)})`;
  // Each source has had its warnings. An empty source was one of them, since a later config might have replaced it.
  const errors = Place.root((finding) => {
    if (finding.severity === 'error' || finding.code === 'empty-source')
      stack.merged.report({ ...finding, severity: 'error' });
  });
  const version = RENDERED_VERSION;
  checkRules({ major: 3, version: version.name, config }, errors, { version, scanText: false, originOf });
  checkLayout(config, errors, originOf);
  checkCompressed(config, stack.layers, errors);
}

function checkCompressed(config: Spec3Config, layers: readonly Layer[], root: Place): void {
  const known = new Map(layers.flatMap(({ decompressedSizes }) => [...decompressedSizes]));
  const checker = new ContentsChecker();
  const check = (resource: Resource, place: Place): void => {
    const size = known.get(resource);
    if (size === undefined) checker.check(resource, place);
    else checker.count(resource, size, place);
  };
  const checkFile = ({ contents, append }: Spec3File, place: Place): void => {
    if (contents?.compression) check(contents, place.at('contents'));
    checkEach(append, place.at('append'), check);
  };
  checkEach(config.storage?.files, root.at('storage').at('files'), checkFile, pathOf);
}

/** In spec 2 an empty or false value is no value, so it leaves what an earlier config set. */
function warnOfIgnoredOverrides(layer: Layer, stack: Stack): void {
  if (layer.parsed?.major !== 2) return;
  const position = stack.layers.indexOf(layer);
  const check = (written: unknown, field: MergeNode | undefined, place: Place, what: string): void => {
    const kept = written === '' || written === false ? field?.parts.at(-1) : undefined;
    if (!kept?.value || kept.layer >= position) return;
    place.warn(
      'ignored-override',
      `${what} counts as unset in spec 2, so the value from ${stack.layerOf(kept).name} stays`,
    );
  };
  const checkUnit = (unit: Spec2Unit, place: Place): void => {
    const merged = stack.units.get(unit.name);
    if (!merged || merged.parts.length < 2) return;
    check(unit.contents, merged.child('contents'), place.at('contents'), 'empty contents');
    check(unit.mask, merged.child('mask'), place.at('mask'), 'mask: false');
    check(unit.enable, merged.child('enabled'), place.at('enable'), 'enable: false');
    checkEach(unit.dropins, place.at('dropins'), ({ name, contents }, at) => {
      check(contents, merged.entries('dropins').get(name)?.child('contents'), at.at('contents'), 'an empty drop-in');
    });
  };
  const units = stack.placeOf(layer).at('spec').at('config').at('systemd').at('units');
  checkEach(layer.parsed.config.systemd?.units, units, checkUnit, nameOf);
}
