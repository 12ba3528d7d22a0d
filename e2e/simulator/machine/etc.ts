/** Each ostree deployment has an /etc of its own. A new one starts as a copy, and a rollback returns to the old one. */
import { ABSENT, imageAt, inWritingOrder, sameImage, type Write } from '../../../daemon/apply/image.js';
import type { Files } from '../../../daemon/host/host.js';
import { place } from './install.js';

export function saveEtc(files: Files, directory = '/etc'): Write[] {
  return files.list(directory).flatMap((name) => {
    const path = `${directory}/${name}`;
    const image = imageAt(files, path);
    return [{ path, image }, ...(image.kind === 'directory' ? saveEtc(files, path) : [])];
  });
}

export function returnToEtc(files: Files, saved: Write[]): void {
  const kinds = new Map(saved.map(({ path, image }) => [path, image.kind]));
  const removals = saveEtc(files).filter(({ path, image }) => kinds.get(path) !== image.kind);
  for (const { path, image } of inWritingOrder([...removals.map(({ path }) => ({ path, image: ABSENT })), ...saved])) {
    if (image.kind === 'absent') files.remove(path);
    else if (!sameImage(imageAt(files, path), image, false)) place(files, path, image);
  }
}
