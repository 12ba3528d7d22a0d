import { isDeepStrictEqual } from 'node:util';
import type { SealedValue, SecretReference } from '../../shared/api/host.js';
import { secretsUsed } from '../../shared/node/secrets.js';
import { secretId } from '../../shared/node/values.js';
import { poolOfRenderedName } from '../../shared/pool/membership.js';
import { seal } from '../../shared/runtime/seal.js';
import type { Context } from '../context.js';

/** Gives a node the values of the Secrets that its desired config uses for its groups, sealed to its daemon's key. */
export async function sealSecrets({ caches, nodes, secrets, writer }: Context, name: string): Promise<void> {
  const [machine, view] = [caches.machineConfigNodes.get(name), nodes.get(name)];
  const to = machine?.status?.publicKey;
  if (!machine || !view || !to) return;
  const { configVersion, operation, sealed: stored = [] } = machine.spec;
  const usedBy = (config = ''): SecretReference[] => {
    const found = caches.configs.get(config);
    return found && operation?.inputs ? secretsUsed(found, operation.inputs) : [];
  };
  const needed = new Map(usedBy(configVersion.desired).map((secret) => [secretId(secret), secret]));
  // Once a Secret has changed, these may be the only copies of the values that the node would go back to.
  const wayBack = [operation?.check?.previous, view.provenConfig].flatMap(usedBy).map(secretId);
  const sealed = stored.filter(
    ({ id, ...each }) => each.to === to && each.box && (needed.has(id) || wayBack.includes(id)),
  );
  // A new node names its first config itself, so that name alone entitles it to nothing.
  const isEntitled = view.pool !== undefined && poolOfRenderedName(configVersion.desired) === view.pool;
  await secrets.follow(caches.configs.list());
  for (const [id, secret] of needed) {
    if (sealed.some((each) => each.id === id)) continue;
    const value = isEntitled ? secrets.valueAt(secret) : undefined;
    const box = value === undefined ? undefined : await seal(value, id, to);
    sealed.push({ id, to, ...(box && { box }) } satisfies SealedValue);
  }
  if (isDeepStrictEqual(sealed, stored)) return;
  const isUnchanged = (): boolean => caches.machineConfigNodes.get(name)?.spec.operation?.id === operation?.id;
  await writer.update(name, () =>
    isUnchanged() ? { spec: { sealed: sealed.length > 0 ? sealed : null } } : undefined,
  );
}
