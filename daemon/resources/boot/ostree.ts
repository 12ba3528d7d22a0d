/** ostree's own commands: the guard's rollback on every ostree host, and kernel arguments where there is nothing else. */

import { splitKernelArguments } from '../../../shared/disk/read.js';
import { UpdateError } from '../../contract.js';
import { asText } from '../../disk/path-state.js';
import type { Files, Run } from '../../host/host.js';
import { mustRun, quoted } from '../../os/command.js';
import type { OsChange } from '../../records/journal.js';
import { editOptions, entriesIn, GRUB_CONFIG, GrubMenu, grubWords, type MenuEntry } from './grub-menu.js';
import { TRIAL_ARGUMENTS, withoutOurs } from './kernel-arguments.js';
import { bootedDeployment, OS_FAILURE, type OsTool } from './os-tool.js';

// ostree needs no daemon. rpm-ostree would wait for rpm-ostreed, which a boot that hangs early never starts.
const ROLL_BACK = `admin() { timeout 600 ostree admin "$@"; }
# Prints the place of deployment $1 in ostree's list, and "staged" if the first is.
find_deployment() {
  admin status | {
    place=0 first=
    while read -r line; do
      line=\${line#\\* }
      line=\${line#* }
      id=\${line%% *}
      case $id in *[!0-9a-f.]*) continue ;; esac
      [ \${#id} -gt 65 ] || continue
      case $place$line in 0*'(staged)'* | 0*'(finalization locked)'*) first=staged ;; esac
      case $id in "$1" | "$1".*) echo "$place$first"; break ;; esac
      place=$((place + 1))
    done
  }
}
roll_back() {
  place=$(find_deployment "$1")
  case $place in [1-9]*staged) admin undeploy 0; place=$(find_deployment "$1") ;; esac
  case $place in
    '') echo 'mcfg guard: ostree does not list the previous deployment, so none is rolled back' >&2 ;;
    0*) ;;
    *) admin set-default "\${place%staged}" ;;
  esac
}
`;

/** Makes the deployment that the update began on the next to boot, whichever has booted since. */
export function rollBackScript({ previous }: OsChange): string {
  return `${ROLL_BACK}roll_back ${quoted(previous.slice(previous.lastIndexOf('-') + 1))}\n`;
}

interface Listed {
  stateroot: string;
  /** The commit, a dot and the serial. */
  id: string;
  isBooted: boolean;
  isStaged: boolean;
}

/**
 * Stopping this unit is what makes a staged deployment bootable. Before ostree 2025.2 it is started some time after the
 * staging, and a reboot that comes first loses the deployment.
 */
export async function finalizeAtShutdown(run: Run): Promise<void> {
  await mustRun(run, OS_FAILURE, ['systemctl', 'start', '--', 'ostree-finalize-staged.service']);
}

/**
 * New arguments are a second deployment of the booted commit. It is not staged, since a staged one becomes the default.
 * So its /etc is merged at once, which is after the update's files are written.
 */
export function findOstree(files: Files, run: Run): OsTool | undefined {
  if (!files.stat('/usr/bin/ostree') || !files.read(GRUB_CONFIG)) return undefined;
  const menu = new GrubMenu(files, run);
  const admin = (...args: string[]): Promise<string> => mustRun(run, OS_FAILURE, ['ostree', 'admin', ...args]);

  async function list(): Promise<Listed[]> {
    const lines = (await admin('status')).matchAll(/^([* ]) (\S+) ([0-9a-f]{64}\.\d+)(.*)$/gm);
    return [...lines].map(([, mark, stateroot = '', id = '', notes = '']) => ({
      ...{ stateroot, id, isBooted: mark === '*' },
      isStaged: /staged|finalization locked/.test(notes),
    }));
  }

  /** The menu has an entry for each deployment, in ostree's order. */
  function entryAt(index: number): MenuEntry {
    const entry = entriesIn(menu.text()).filter(({ options }) => /(^| )ostree=/.test(options))[index];
    if (!entry) throw new UpdateError(OS_FAILURE, `${GRUB_CONFIG} has no entry for deployment ${index}`);
    return entry;
  }

  const booted = bootedDeployment('ostree admin', async () => {
    const id = (await list()).find(({ isBooted }) => isBooted)?.id;
    return id ? { id, image: '', packages: [], removedPackages: [] } : undefined;
  });

  async function discard(): Promise<void> {
    const isUnwanted = ({ id, isBooted, isStaged }: Listed): boolean =>
      isStaged || (id === menu.trialNote() && !isBooted);
    const unwanted = (await list()).flatMap((each, index) => (isUnwanted(each) ? [index] : []));
    await menu.endTrial();
    for (const index of unwanted.reverse()) await admin('undeploy', String(index));
  }

  async function stage({ to, kernelArguments }: OsChange): Promise<void> {
    await discard();
    const deployments = await list();
    const index = deployments.findIndex(({ isBooted }) => isBooted);
    const { stateroot, id = '' } = deployments[index] ?? {};
    const stored = splitKernelArguments([asText(entryAt(index).options)]).filter((each) => !each.startsWith('ostree='));
    const own = kernelArguments ? withoutOurs(stored, kernelArguments) : stored;
    const flags = [...own, ...grubWords(to.kernelArguments)].map((each) => `--karg-append=${each}`);
    const origin = `--origin-file=/ostree/deploy/${stateroot}/deploy/${id}.origin`;
    await admin('deploy', '--not-as-default', '--retain-pending', origin, '--karg-none', ...flags, id.slice(0, 64));
    // ostree puts it just after the booted one.
    const trial = (await list())[index + 1]?.id ?? '';
    await menu.tryOnce(
      editOptions(entryAt(index + 1).body, (options) => `${TRIAL_ARGUMENTS.join(' ')} ${options}`),
      trial,
    );
  }

  async function hasBooted({ previous }: OsChange): Promise<boolean> {
    const { id } = await booted();
    return id !== previous && id === menu.trialNote();
  }

  async function keep(): Promise<void> {
    const index = (await list()).findIndex(({ isBooted }) => isBooted);
    if (index > 0) await admin('set-default', String(index));
    await menu.endTrial();
  }

  return {
    description: 'plain ostree, through which only kernelArguments can change',
    can: ['kernelArguments'],
    hasDeployments: true,
    imagesFor: async () => [],
    undoScript: (change) => menu.cancelScript + rollBackScript(change),
    trial: { check: () => menu.check(), keep, hasBooted },
    ...{ booted, stage, discard },
  };
}
