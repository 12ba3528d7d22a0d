import { createHash } from 'node:crypto';
import { writeGoYaml } from './go-yaml.js';

/** Upstream's, so that equal content gets the same name from both and a takeover starts no rollout. */
const SALT =
  '107ccee48b38afaf4fe586769d9ad36e195d2ffdac6a2507ae0da0b96e115734db830cceda8d7487' +
  'bcb5c097e93e7ea54053b3770fa8d0c5926b3ae385bcee1a211aebca20ad1fea2990944f06ce1716';

/** Few enough calls into the hash, and pieces small enough to die young. */
const CHUNK_LENGTH = 32 * 1024;

export function renderedName(pool: string, spec: object): string {
  const hash = createHash('md5').update(SALT, 'hex');
  let pending = '';
  writeGoYaml(spec, (text) => {
    pending += text;
    if (pending.length < CHUNK_LENGTH) return;
    hash.update(pending);
    pending = '';
  });
  return `rendered-${pool}-${hash.update(pending).digest('hex')}`;
}
