import type { Files, Run } from '../../host/host.js';
import { mustRun } from '../../os/command.js';
import type { OsChange } from '../../records/journal.js';
import type { ImageStore } from './images.js';
import { bootedDeployment, OS_FAILURE, type OsTool } from './os-tool.js';
import { finalizeAtShutdown, rollBackScript } from './ostree.js';

interface BootEntry {
  image?: { image: { image: string }; imageDigest: string } | null;
  ostree?: { checksum: string } | null;
  /** rpm-ostree has changed it in a way that bootc cannot carry over. */
  incompatible?: boolean;
}

interface Status {
  status?: { booted?: BootEntry | null; staged?: BootEntry | null; rollbackQueued?: boolean };
}

export interface Bootc extends OsTool {
  managesBoot(): Promise<boolean>;
  switchTo(image: string): Promise<void>;
}

/** bootc changes the image and nothing else: kernel arguments and packages belong in the image. */
export function findBootc(files: Files, run: Run, images: ImageStore): Bootc | undefined {
  if (!files.stat('/usr/bin/bootc')) return undefined;
  const command = (...argv: string[]): Promise<string> => mustRun(run, OS_FAILURE, argv);
  const status = async (): Promise<Status['status']> =>
    (JSON.parse(await command('bootc', 'status', '--format=json')) as Status).status;

  const booted = bootedDeployment('bootc', async () => {
    const entry = (await status())?.booted;
    if (!entry) return undefined;
    const id = entry.ostree?.checksum ?? entry.image?.imageDigest ?? '';
    return { id, image: entry.image?.image.image ?? '', packages: [], removedPackages: [] };
  });

  /** bootc has no command for this. The deployment that boots next is always ostree's first. */
  async function discard(): Promise<void> {
    const { staged, rollbackQueued } = (await status()) ?? {};
    for (const _ of [staged, rollbackQueued].filter(Boolean)) await command('ostree', 'admin', 'undeploy', '0');
  }

  async function managesBoot(): Promise<boolean> {
    const entry = (await status().catch(() => undefined))?.booted;
    return !!entry?.image && !entry.incompatible;
  }

  const switchTo = (image: string): Promise<void> =>
    images.use(image, (from) => command('bootc', 'switch', `--transport=${from}`, '--', image));

  async function stage({ to }: OsChange): Promise<void> {
    await discard();
    await images.withCredentials(() => switchTo(to.image));
    await finalizeAtShutdown(run);
  }

  const imagesFor = async ({ to }: OsChange): Promise<string[]> => [to.image];
  return {
    description: 'only bootc, which changes nothing but the image',
    can: ['osImage'],
    hasDeployments: true,
    undoScript: rollBackScript,
    ...{ booted, imagesFor, stage, discard, managesBoot, switchTo },
  };
}
