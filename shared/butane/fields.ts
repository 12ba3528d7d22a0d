/** Butane's fields: those of Ignition spec 3, in snake_case, and what Butane adds to them. */
import { type Field, flag, integer, listOf, object, type Shape, shape, since, text } from '../ignition/fields.js';
import { SPEC3 } from '../ignition/fields-spec3.js';

/** What Butane adds to a section or to a list's entries. `since` counts in the Ignition spec that is written. */
const ADDED: Record<string, Record<string, Field>> = {
  storage: { trees: listOf(object({ local: text, path: text })) },
  filesystems: { withMountUnit: flag },
  units: { contentsLocal: since(4, text) },
  dropins: { contentsLocal: since(4, text) },
  users: { sshAuthorizedKeysLocal: since(4, listOf(text)) },
};

function extend(fields: Shape): Record<string, Field> {
  const extended = [...fields].map(([name, field]): [string, Field] => {
    if (typeof field.type === 'string') return [name, field];
    const contents = field.type.has('source') && { inline: text, local: text };
    const { version: _, ...inner } = extend(field.type);
    return [name, { ...field, type: shape({ ...inner, ...ADDED[name], ...contents }) }];
  });
  return Object.fromEntries(extended);
}

const textSet = listOf(text, { key: String });

const bootDevice = object({
  layout: text,
  luks: object({
    cex: since(5, object({ enabled: flag })),
    device: since(5, text),
    discard: since(4, flag),
    tang: listOf(object({ advertisement: since(4, text), thumbprint: text, url: text })),
    threshold: integer,
    tpm2: flag,
  }),
  mirror: object({ devices: textSet }),
});

/** A field of type `any` is a map of texts. */
export const BUTANE = shape({
  ...extend(SPEC3),
  variant: text,
  version: text,
  metadata: object({ name: text, labels: { type: 'any' } }),
  openshift: object({ extensions: textSet, fips: flag, kernelArguments: textSet, kernelType: text }),
  bootDevice,
  grub: since(4, object({ users: listOf(object({ name: text, passwordHash: text })) })),
});

/** `sizeMiB` gives `size_mib`. */
export function snakeCase(name: string): string {
  return name.replace('MiB', 'Mib').replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}
