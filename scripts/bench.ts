import { execa } from 'execa';
import { packagePath } from '../shared/runtime/package.js';
import { bundleBenchmark } from './bundle.js';

const benchmark = packagePath('.cache/benchmark.mjs');
await bundleBenchmark(benchmark);
const { exitCode = 1 } = await execa(process.execPath, [benchmark, ...process.argv.slice(2)], {
  stdio: 'inherit',
  reject: false,
});
process.exitCode = exitCode;
