import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, it } from 'vitest';
import { watchKubelet } from './kubelet-health.js';

it('counts failed probes in a row, whether the kubelet says no or says nothing', async () => {
  const answers = [500, 'hang up', 500, 200, 503];
  const kubelet = createServer((request, response) => {
    const answer = answers.shift();
    if (answer === 'hang up') request.destroy();
    else response.writeHead(answer).end();
  });
  await once(kubelet.listen(0, '127.0.0.1'), 'listening');
  const stopping = new AbortController();
  const counts = [];
  await watchKubelet(
    `http://127.0.0.1:${kubelet.address().port}`,
    { signal: stopping.signal, intervalMs: 1 },
    (failures) => {
      counts.push(failures);
      if (answers.length === 0) stopping.abort();
    },
  );
  kubelet.close();
  expect(counts).toEqual([1, 2, 3, 0, 1]);
});
