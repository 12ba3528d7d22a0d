import { existsSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { expect, it, onTestFinished } from 'vitest';
import { machineConfig } from '../../simulator/base-objects.js';
import { mcfg } from '../support/cli.js';
import { describeCluster } from '../support/cluster.js';
import { testDirectory } from '../support/processes.js';

const LONG = { timeout: 300_000 };
const onPath = ['chromium', 'chromium-browser', 'google-chrome'].flatMap((name) =>
  process.env.PATH.split(delimiter).map((folder) => join(folder, name)),
);
const executablePath = [process.env.MCFG_CHROMIUM ?? '', ...onPath, chromium.executablePath()].find((file) =>
  existsSync(file),
);
if (!executablePath) process.stderr.write('\nNo Chromium was found, so the report is not opened. Set MCFG_CHROMIUM.\n');

async function reportOf(args, exitCode) {
  const file = join(testDirectory(), 'run.html');
  const run = await mcfg(['simulate', ...args, '--report', file]);
  expect(run.exitCode, run.stdout + run.stderr).toBe(exitCode);
  return file;
}

async function open(file, skip) {
  skip(!executablePath);
  const browser = await chromium.launch({ executablePath });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1100, height: 800 }, offline: true });
  const trouble = [];
  page.on('request', (request) => request.isNavigationRequest() || trouble.push(request.url()));
  page.on('console', (message) => trouble.push(message.text()));
  await page.goto(pathToFileURL(file).href);
  return { page, trouble };
}

describeCluster('the report', () => {
  it('draws a rollout that went through faults, and loads nothing', LONG, async ({ skip }) => {
    const { page, trouble } = await open(await reportOf(['rough-weather'], 0), skip);
    expect(await page.locator('h1').innerText()).toBe('rough-weather: passed');
    expect(await page.locator('.node .label').allInnerTexts()).toEqual(
      [0, 1, 2, 3, 4, 5, 6, 7].map((index) => `worker-${index}`),
    );

    const canary = page.locator('.node').first();
    const lefts = [];
    for (const activity of ['draining', 'rebooting', 'soaking'])
      lefts.push((await canary.locator(`.${activity}`).first().boundingBox()).x);
    expect(lefts).toEqual(lefts.toSorted((a, b) => a - b));
    expect(await canary.locator('.applying').first().isVisible()).toBe(true);
    expect(await page.locator('.chart svg').getAttribute('aria-label')).toMatch(/at most 2 taken.*budget 2/);
    expect(await page.locator('#diffs').innerText()).toMatch(
      /\/etc\/chrony\.conf.*\+server time\.example\.com iburst.*\+hugepages=64/s,
    );
    expect(await page.locator('#verdicts [aria-label=passed]').count()).toBe(13);
    expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(true);
    expect(trouble).toEqual([]);
  });

  it(
    'opens with the releases, the finish and the risks, and draws an upgrade on the calendar',
    LONG,
    async ({ skip }) => {
      const { page, trouble } = await open(await reportOf(['two-releases'], 0), skip);
      expect(await page.locator('#summary').innerText()).toMatch(
        /finishes Sun 07 Mar 2027 02:4\d UTC.*worker\s+4\.20\.0 → 4\.22\.0\s+4 of 4\s+4.*budget default\/ledger.*worker-3/s,
      );
      const workers = page.locator('.pool').last();
      const [paused, window, reboot, soak] = await Promise.all(
        ['.pace .paused', '.pace .window', '.rebooting', '.pace .soaking'].map((each) =>
          workers.locator(each).first().boundingBox(),
        ),
      );
      expect(paused.x + paused.width).toBeLessThan(window.x);
      expect(reboot.x).toBeCloseTo(window.x, 0);
      expect(soak.width / window.width).toBeCloseTo(3, 1);
      expect(await workers.locator('.axis').innerText()).toContain('Sat 06 Mar');
      expect(await page.locator('.log').innerText()).toMatch(/Fri 05 Mar 17:00\s+Upgrade the control plane to 4\.21/);
      // The paused pools never had 4.21.
      const diffs = await page.locator('#diffs').innerText();
      expect(diffs.match(/^\+registry\.example\/os:4\.21/gm)).toHaveLength(1);
      expect(diffs.match(/^\+registry\.example\/os:4\.22/gm)).toHaveLength(3);
      expect(trouble).toEqual([]);
    },
  );

  it("shows why a run failed, keeps users' text as text, and hides secrets", LONG, async ({ skip }) => {
    const markup = '</pre><img src=x><script>document.title = "run"</script>';
    const files = {
      '/etc/<b>"x".conf': `${markup}\n`,
      '/opt/app/settings': 'colour = mauve\n',
      '/var/lib/kubelet/config.json': '{"auths":{"r":{"auth":"c2VjcmV0"}}}',
    };
    const input = join(testDirectory(), 'input.json');
    writeFileSync(input, JSON.stringify(machineConfig('50-x', { files, kernelArguments: ['sim.fault=not-ready'] })));
    const { page, trouble } = await open(
      await reportOf(['--nodes', '2', '-f', input, '--show', '/etc/*.conf'], 1),
      skip,
    );
    expect(await page.locator('h1').innerText()).toBe('simulate: failed');
    expect(await page.locator('#verdicts').innerText()).toContain('Node worker-0 failed its health check');
    expect(await page.locator('#diffs').innerText()).toContain(markup);
    expect(await page.locator('img, script, #diffs b').count()).toBe(0);
    expect(await page.locator('#diffs').innerText()).toMatch(/on 1 node.*\/opt\/app\/settings.*colour/s);
    expect(await page.content()).not.toMatch(/c2VjcmV0|mauve/);
    expect(trouble).toEqual([]);
  });
});
