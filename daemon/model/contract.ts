import type { MachineConfig } from '../../shared/api/machine-config.js';
import type { Clock } from '../../shared/runtime/clock.js';
import type { Host } from '../host/host.js';

export interface ModelledImage {
  /** The `auth` that a pull secret must hold for the image's registry. */
  auth?: string;
  /** As in the image's /usr/lib/bootc/kargs.d. */
  kernelArguments?: string[];
  /** The names of the units that it ships, each wanted by multi-user.target. */
  units?: string[];
}

export interface MachineOptions {
  /** A new or empty directory, which becomes the machine's root. */
  root: string;
  /** The disk and OS start as upstream would have left them on this config. Unset, the machine was never managed. */
  config?: MachineConfig;
  /** Debian has containerd and no CRI-O, the user `debian` and no `core`, and an sshd that reads ~/.ssh/authorized_keys. */
  os?: 'coreos' | 'debian';
  /** Which OS tools the machine has. Unset, CoreOS has rpm-ostree and Debian GRUB. `both` is rpm-ostree and bootc. */
  osTool?: 'rpm-ostree' | 'bootc' | 'both' | 'ostree' | 'grub' | 'none';
  /** What is special about an image. Any other is public, unless its registry's name ends in `.invalid`. */
  images?: Record<string, ModelledImage>;
  /** Registries can be reached only through this HTTPS proxy. */
  proxy?: string;
  /** Packages that no repository has. */
  missingPackages?: string[];
  /** A real OS has many units, so the model takes any name for one of its own, except these. */
  missingUnits?: string[];
  /** What systemd's timers run on. */
  clock?: Clock;
  /** The machine asks to be rebooted. Its owner calls `shutDown`, and later `boot`. */
  onReboot(by: 'daemon' | 'guard'): void;
  /** The kernel panicked, and `panic=` has rebooted it. */
  onPanic?(): void;
  /** systemd restarted or reloaded a unit. */
  onServiceAction?(action: 'restart' | 'reload' | 'daemon-reload', unit?: string): void;
}

/**
 * A real directory with a modelled systemd, OS tool and boot. It is created booted. A unit whose `ExecStart` is
 * `/bin/false` fails when it is started.
 */
export interface Machine {
  readonly root: string;
  /** The guard's script is running. */
  readonly busy: boolean;
  /** A host for one daemon process. After `kill`, `shutDown` or `cutPower`, every call on it fails and changes nothing. */
  connect(): { host: Host; kill(): void };
  /** A clean stop, which finalizes a staged OS deployment. */
  shutDown(): Promise<void>;
  /** A sudden stop, which loses a staged OS deployment. */
  cutPower(): Promise<void>;
  /**
   * A new boot id and `proc/cmdline`, an empty `run`, and the enabled timers started: the guard's runs its real undo.
   * `sim.fault=hang` leaves the machine `hung` until the next `boot`. So does `sim.fault=panic`, unless `panic=` reboots
   * it into another entry.
   */
  boot(): Promise<'up' | 'hung'>;
  /** Resolves once the guard's undo, if it is running, has ended. */
  idle(): Promise<void>;
  /** As the boot entry spells them. `proc/cmdline` has what GRUB makes of that. */
  bootedKernelArguments(): string[];
  bootedImage(): string;
}
