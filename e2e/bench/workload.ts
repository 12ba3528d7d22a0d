/** The benchmark's seeded input. Draws happen in a fixed order, so that figures stay comparable between releases. */
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { API_VERSION, ROLE_LABEL } from '../../shared/api/names.js';
import { seededRandom } from './random.js';

const FILES_PER_CONFIG = 10;
const UNITS_PER_CONFIG = 2;
const REUSE_CHANCE = 0.1;

/** Worker configs with ten files of about 1 kB and two units each. A tenth override earlier ones; a third are spec 2. */
export function workload(count: number, seed = 1): MachineConfig[] {
  const random = seededRandom(seed);
  const below = (limit: number): number => Math.floor(random() * limit);
  const word = (): string => (36 ** 5 + below(35 * 36 ** 5)).toString(36);

  function source(): string {
    let text = '';
    while (text.length < 1000) text += `${word()}.${word()} = ${word()} ${below(1e6)}\n`;
    return random() < 0.5
      ? `data:,${encodeURIComponent(text)}`
      : `data:text/plain;charset=utf-8;base64,${Buffer.from(text).toString('base64')}`;
  }

  function pickNames(earlier: string[], wanted: number, fresh: (index: number) => string): string[] {
    const picked = new Set<string>();
    for (let index = 0; index < wanted; index++) {
      const reused = earlier.length > 0 && random() < REUSE_CHANCE ? earlier[below(earlier.length)] : undefined;
      picked.add(reused && !picked.has(reused) ? reused : fresh(index));
    }
    earlier.push(...picked);
    return [...picked];
  }

  const paths: string[] = [];
  const unitNames: string[] = [];
  return Array.from({ length: count }, (_, number) => {
    const isSpec2 = number % 3 === 2;
    const version = isSpec2 ? '2.2.0' : ['3.2.0', '3.4.0', '3.5.0'][below(3)];
    const files = pickNames(paths, FILES_PER_CONFIG, (index) => `/etc/load/${number}/${index}.conf`).map((path) => ({
      ...(isSpec2 && { filesystem: 'root' }),
      path,
      mode: 0o644,
      contents: { source: source() },
    }));
    const units = pickNames(unitNames, UNITS_PER_CONFIG, (index) => `load-${number}-${index}.service`).map((name) => ({
      name,
      enabled: true,
      contents: `[Unit]\nDescription=${word()}\n[Service]\nExecStart=/usr/bin/${word()}\n[Install]\nWantedBy=multi-user.target\n`,
      dropins: ['10-common.conf', `20-${number}.conf`].map((dropin) => ({
        name: dropin,
        contents: `[Service]\nEnvironment=V=${word()}\n`,
      })),
    }));
    return {
      apiVersion: API_VERSION,
      kind: 'MachineConfig',
      metadata: { name: `50-load-${String(number).padStart(5, '0')}`, labels: { [ROLE_LABEL]: 'worker' } },
      spec: { config: { ignition: { version }, storage: { files }, systemd: { units } } },
    };
  });
}

/** Block YAML with every scalar double-quoted: the form in which upstream's figures were taken. */
export function workloadYaml(value: object, indent = ''): string {
  if (Array.isArray(value))
    return value.map((item) => `${indent}- ${workloadYaml(item, `${indent}  `).trimStart()}`).join('');
  return Object.entries(value)
    .map(([key, item]) =>
      typeof item === 'object'
        ? `${indent}${key}:\n${workloadYaml(item, `${indent}  `)}`
        : `${indent}${key}: ${JSON.stringify(item)}\n`,
    )
    .join('');
}
