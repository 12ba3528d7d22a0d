import { createPrivateKey, type KeyObject } from 'node:crypto';
import type { SealedValue } from '../../shared/api/host.js';
import { newPrivateKey, publicKeyOf, unseal } from '../../shared/runtime/seal.js';
import { fileState } from '../disk/path-state.js';
import { writeOwn } from '../disk/write.js';
import type { Files } from '../host/host.js';
import { NODE_KEY } from '../paths.js';

/** Hiding anything shorter would garble every message, and so show what it is. */
const MIN_HIDDEN_LENGTH = 4;

/** The node's key, and the values that the controller has sealed to it. */
export class NodeSecrets {
  /** By id. */
  readonly values = new Map<string, string>();
  private key: KeyObject | undefined;

  constructor(
    private readonly files: Files,
    private readonly node: string,
  ) {}

  /** Makes the key if need be. It must outlast a reboot, for the values of a config that the node may go back to. */
  async publicKey(): Promise<string> {
    let key = this.storedKey();
    if (!key) {
      key = newPrivateKey();
      const record = { version: 1, node: this.node, key: key.export({ format: 'jwk' }) };
      await writeOwn(this.files, [{ path: NODE_KEY, state: fileState(`${JSON.stringify(record)}\n`, 0o600) }]);
    }
    return publicKeyOf(key);
  }

  async open(sealed: SealedValue[] = []): Promise<void> {
    for (const { id, box } of sealed.filter((each) => !this.values.has(each.id))) {
      const key = this.storedKey();
      const value = box && key && (await unseal(box, id, key));
      if (box && value !== undefined) this.values.set(id, value);
    }
  }

  /** The text without any line of any value. A host's tools quote the lines that they refuse. */
  hide(text: string): string {
    return [...this.values.values()]
      .flatMap((value) => value.split('\n').map((line) => line.trim()))
      .filter(({ length }) => length >= MIN_HIDDEN_LENGTH)
      .flatMap((line) => [line, JSON.stringify(line).slice(1, -1)])
      .sort((a, b) => b.length - a.length)
      .reduce((rest, line) => rest.replaceAll(line, '(hidden)'), text);
  }

  /** A key that is damaged, or that came with the image of another node, counts as none. */
  private storedKey(): KeyObject | undefined {
    try {
      const record = this.key ? {} : JSON.parse(this.files.read(NODE_KEY)?.toString() ?? '{}');
      if (record.node === this.node) this.key = createPrivateKey({ key: record.key, format: 'jwk' });
      return this.key;
    } catch {
      return undefined;
    }
  }
}
