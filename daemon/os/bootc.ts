import type { Run } from '../host/host.js';
import type { OsChange } from '../records/journal.js';
import { mustRun } from './command.js';
import { bootedDeployment, OS_FAILURE, type OsTool } from './os-tool.js';

interface BootEntry {
  image?: { image: { image: string }; imageDigest: string } | null;
  ostree?: { checksum: string } | null;
}

interface Status {
  status?: { booted?: BootEntry | null; staged?: BootEntry | null };
}

/** bootc changes the image and nothing else: kernel arguments and packages belong in the image. */
export function bootc(run: Run): OsTool {
  const command = (...argv: string[]): Promise<string> => mustRun(run, OS_FAILURE, argv);
  const status = async (): Promise<Status['status']> =>
    (JSON.parse(await command('bootc', 'status', '--format=json')) as Status).status;

  const booted = bootedDeployment('bootc', async () => {
    const entry = (await status())?.booted;
    if (!entry) return undefined;
    const id = entry.ostree?.checksum ?? entry.image?.imageDigest ?? '';
    return { id, image: entry.image?.image.image ?? '', packages: [], removedPackages: [] };
  });

  /** bootc has no command for this. A staged deployment is always ostree's first. */
  async function discard(): Promise<void> {
    if ((await status())?.staged) await command('ostree', 'admin', 'undeploy', '0');
  }

  async function stage({ to }: OsChange): Promise<void> {
    await command('bootc', 'switch', '--', to.image);
  }

  return { name: 'bootc', can: ['osImage'], booted, stage, discard };
}
