/** Asks the container runtime over CRI, since its unit can be active while it runs no pod. */

import type { HealthProblem } from '../../contract.js';
import type { GrpcReply, Host } from '../../host/host.js';

const SOCKETS = [
  'containerd/containerd',
  'crio/crio',
  'k3s/containerd/containerd',
  'k0s/containerd',
  'cri-dockerd',
].map((name) => `/run/${name}.sock`);
const STATUS = '/runtime.v1.RuntimeService/Status';
const UNIMPLEMENTED = 12;

/** The values of one field of a protobuf message. A status has only numbers, and strings and messages. */
function valuesOf(message: Buffer, field: number): (number | Buffer)[] {
  let at = 0;
  const varint = (): number => {
    const byte = message[at++] ?? 0;
    return byte < 0x80 ? byte : byte - 0x80 + varint() * 0x80;
  };
  const values: (number | Buffer)[] = [];
  while (at < message.length) {
    const [tag, value] = [varint(), varint()];
    const length = tag % 8 === 2 ? value : undefined;
    if (tag >> 3 === field) values.push(length === undefined ? value : message.subarray(at, at + length));
    at += length ?? 0;
  }
  return values;
}

const partsOf = (message: Buffer): Buffer[] => valuesOf(message, 1).filter((value) => typeof value !== 'number');

/** The fields are those of StatusResponse and RuntimeCondition in cri-api. A condition's message can quote a config. */
function troubleIn({ status, message }: GrpcReply): string | undefined {
  if (status === UNIMPLEMENTED) return 'runs without CRI, as it does when it cannot use its config';
  if (status !== 0) return 'does not answer over CRI';
  const conditions = partsOf(message).flatMap(partsOf);
  for (const type of ['RuntimeReady', 'NetworkReady']) {
    const condition = conditions.find((each) => String(valuesOf(each, 1)) === type) ?? Buffer.alloc(0);
    if (!valuesOf(condition, 2)[0]) return `is not ${type} (${valuesOf(condition, 3)})`;
  }
  return undefined;
}

/** One runtime that is ready is enough: beside Docker, containerd has no CRI. A socket elsewhere is left to the kubelet. */
export async function runtimeProblems({ call }: Host): Promise<HealthProblem[]> {
  const replies = await Promise.all(SOCKETS.map((socket) => call?.(socket, STATUS)));
  const problems: HealthProblem[] = [];
  for (const [index, reply] of replies.entries()) {
    const trouble = reply && troubleIn(reply);
    if (reply && !trouble) return [];
    const definite = reply?.status === UNIMPLEMENTED && replies.filter(Boolean).length === 1;
    if (trouble) problems.push({ message: `the container runtime at ${SOCKETS[index]} ${trouble}`, definite });
  }
  return problems;
}
