/** Ten times the input should cost about ten times as much, whatever its shape. */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { API_VERSION, ROLE_LABEL } from '../../shared/api/names.js';
import { printYaml } from '../../shared/yaml/print.js';
import type { Figure } from './figure.js';
import { timeProcess } from './measure.js';
import { BIN } from './processes.js';

const times = <T>(count: number, make: (index: number) => T): T[] => Array.from({ length: count }, (_, at) => make(at));
const ignition = (config: object): object => ({ config: { ignition: { version: '3.5.0' }, ...config } });
const file = (path: string): object => ({ path, mode: 0o644, contents: { source: 'data:,x' } });
const UNIT = '[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n';

/** The larger size, and the specs of the configs for a size. */
const SHAPES: Record<string, [number, (size: number) => object[]]> = {
  units: [
    3000,
    (size) => [
      ignition({
        systemd: { units: times(size, (at) => ({ name: `u${at}.service`, enabled: true, contents: UNIT })) },
      }),
    ],
  ],
  'drop-ins of one unit': [
    5000,
    (size) => {
      const dropins = times(size, (at) => ({ name: `${at}.conf`, contents: `[Service]\nEnvironment=V=${at}\n` }));
      return [ignition({ systemd: { units: [{ name: 'u.service', contents: UNIT, dropins }] } })];
    },
  ],
  'files in one folder': [
    5000,
    (size) => [ignition({ storage: { files: times(size, (at) => file(`/etc/a/${at}`)) } })],
  ],
  'configs of one file': [
    3000,
    (size) => times(size, (at) => ignition({ storage: { files: [file(`/etc/${at}/a`)] } })),
  ],
  'configs on one path': [5000, (size) => times(size, () => ignition({ storage: { files: [file('/etc/a')] } }))],
  'pools of five configs': [
    200,
    (size) =>
      times(5 * size, (at) => ({ ...ignition({ storage: { files: [file(`/etc/${at}`)] } }), role: `p${at % size}` })),
  ],
  'kernel arguments': [10_000, (size) => [{ kernelArguments: times(size, (at) => `a${at}=1`) }]],
  'unknown keys in each of 24 configs': [
    99_000,
    (size) => times(24, () => ignition(Object.fromEntries(times(size, (at) => [`k${at}`, 1])))),
  ],
};

/** Loaded before a command, to leave its peak memory in kB. */
const LEAVE_PEAK =
  "process.on('exit', () => require('fs').writeFileSync('peak', String(process.resourceUsage().maxRSS)))";

/** CPU seconds and peak megabytes, by command. */
type Costs = Record<string, { s: number; MB: number }>;

function timeCommands(folder: string, specs: object[], all: boolean): Costs {
  const [input, root] = [join(folder, 'input'), join(folder, 'root')];
  for (const path of [input, root]) mkdirSync(path, { recursive: true });
  const write = (path: string, name: string, { role = 'worker', ...spec }: { role?: string }): void => {
    const metadata = { name, labels: { [ROLE_LABEL]: role } };
    writeFileSync(path, printYaml({ apiVersion: API_VERSION, kind: 'MachineConfig', metadata, spec }));
  };
  write(join(folder, 'base.yaml'), '00-base', {});
  for (const [at, spec] of specs.entries()) write(join(input, `${at}.yaml`), `50-${at}`, spec);
  writeFileSync(join(folder, 'peak.cjs'), LEAVE_PEAK);
  const time = (words: string): Costs[string] => {
    // A shell, since the rendered config has to be kept.
    const script = `cd "$0" && "$1" -r ./peak.cjs "$2" ${words}`;
    const { cpu } = timeProcess(['sh', '-c', script, folder, process.execPath, BIN], 1, false);
    return { s: cpu / 1000, MB: Number(readFileSync(join(folder, 'peak'), 'utf8')) / 1000 };
  };
  const render = time('render -f base.yaml -f input --pool worker >rendered.yaml');
  if (!all) return { render };
  return {
    render,
    validate: time('validate -f input'),
    plan: time('plan -f input --base base.yaml --no-cluster'),
    apply: time('apply -f rendered.yaml --root root'),
    verify: time('verify -f rendered.yaml --root root'),
  };
}

/** The commands' times add up, and the largest peak counts. What an input of size 1 costs is start-up, and left out. */
export function growth(folder: string): Figure[] {
  return Object.entries(SHAPES).flatMap(([shape, [size, specs]]) => {
    // Unknown keys are dropped as they are read, so the other commands would only repeat that.
    const [least = {}, small = {}, large = {}] = [1, size / 10, size].map((count) =>
      timeCommands(join(folder, `${shape} ${count}`), specs(count), !shape.startsWith('unknown')),
    );
    return (['s', 'MB'] as const).map((unit) => {
      const [floor = 0, value = 0] = [small, large].map((costs) => {
        const each = Object.entries(costs).map(([command, cost]) => cost[unit] - (least[command]?.[unit] ?? 0));
        return unit === 's' ? each.reduce((sum, seconds) => sum + seconds) : Math.max(...each);
      });
      const target = { text: '12 x a tenth of them', limit: 12 * floor };
      const note = Object.entries(large).map(([command, cost]) => `${command} ${cost[unit].toPrecision(3)}`);
      return { work: `${size.toLocaleString('en')} ${shape}`, value, unit, floor, target, note: note.join(', ') };
    });
  });
}
