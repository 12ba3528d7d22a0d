import { setMaxListeners } from 'node:events';
import { messageOf } from '../../../shared/errors.js';
import type { History } from '../history.js';
import type { Link } from '../network.js';

const CRASH_RESTART_MS = 1000;

export interface Launch {
  client: Link;
  signal: AbortSignal;
  onSynced: () => void;
}

export interface ComponentOptions {
  name: string;
  history: History;
  link: () => Link;
  /** `kill` takes away whatever else the process holds, at the instant that it dies. */
  launch: (launch: Launch) => { ended: Promise<void>; kill?: () => void };
}

interface Run {
  client: Link;
  stop: AbortController;
  synced: Promise<void>;
  ended: Promise<void>;
  kill?: () => void;
}

/** The controller or a daemon, run in this process as its pod would run it: killed without warning, restarted if it ends. */
export class Component {
  private readonly options: ComponentOptions;
  private run: Run | undefined;
  private restart: NodeJS.Timeout | undefined;
  private connected = true;

  constructor(options: ComponentOptions) {
    this.options = options;
  }

  get running(): boolean {
    return this.run !== undefined;
  }

  /** Resolves once it has heard from the API server, or has ended. */
  start(): Promise<void> {
    this.run ??= this.launch();
    return this.run.synced;
  }

  /** As SIGKILL: from this instant it reaches neither the API server nor its host. */
  async kill(): Promise<void> {
    const { run } = this;
    clearTimeout(this.restart);
    this.run = undefined;
    run?.stop.abort();
    run?.client.close();
    run?.kill?.();
    await run?.ended;
  }

  setConnected(connected: boolean): void {
    this.connected = connected;
    this.run?.client.setConnected(connected);
  }

  private launch(): Run {
    const client = this.options.link();
    const stop = new AbortController();
    setMaxListeners(0, stop.signal);
    client.setConnected(this.connected);
    let onSynced = (): void => undefined;
    const synced = new Promise<void>((resolve) => {
      onSynced = resolve;
    });
    const { ended, kill } = this.options.launch({ client, signal: stop.signal, onSynced });
    const noticed = ended
      .then(() => 'it returned', messageOf)
      .then((message) => {
        onSynced();
        if (!stop.signal.aborted) this.crashed(message);
      });
    return { client, stop, synced, ended: noticed, kill };
  }

  private crashed(message: string): void {
    this.options.history.record({ type: 'crash', component: this.options.name, message });
    void this.kill();
    this.restart = setTimeout(() => void this.start(), CRASH_RESTART_MS);
  }
}
