/** A pool's hooks. Each runs as a Job made from a CronJob, and that Job is the only record that it ran. */
import { createHash } from 'node:crypto';
import { type Condition, findCondition, type KubeObject, type ObjectMeta } from '../../shared/api/kubernetes.js';
import { GROUP } from '../../shared/api/names.js';
import type { HookRound, Wait } from '../../shared/api/node-protocol.js';
import type { Hook } from '../../shared/api/pool.js';
import { resource } from '../../shared/api/resources.js';
import { ApiError, type KubeClient } from '../../shared/runtime/client.js';
import { Informer } from '../../shared/runtime/informer.js';
import type { Logger } from '../../shared/runtime/log.js';
import { ownNamespace } from '../../shared/runtime/namespace.js';

const STAGE_LABEL = `${GROUP}/hook`;
const NODE_ANNOTATION = `${GROUP}/node`;
/** For a CronJob that sets no deadline. Kubernetes then fails a Job that hangs. */
const DEADLINE_SECONDS = 3600;
/** Never the CronJob's own: a Job that went before its node was back would be run again. */
const KEEP_SECONDS = 7 * 24 * 3600;
const RETRY_MS = 10_000;

interface Container {
  env?: { name: string; value?: string }[];
}

interface JobSpec {
  template: { spec: { containers: Container[]; initContainers?: Container[] } };
  activeDeadlineSeconds?: number;
  ttlSecondsAfterFinished?: number;
}

interface Job extends KubeObject {
  spec?: JobSpec;
  status?: { conditions?: Condition[] };
}

interface CronJob extends KubeObject {
  spec: { jobTemplate: { metadata?: Partial<ObjectMeta>; spec: JobSpec } };
}

const Jobs = resource<Job>('batch/v1', 'Job');
const CronJobs = resource<CronJob>('batch/v1', 'CronJob');

export interface HookRun extends HookRound {
  node: string;
}

function jobName({ node, stage, id }: HookRun, { cronJob }: Hook, index: number): string {
  const digest = createHash('sha256')
    .update(JSON.stringify([node, stage, id, index]))
    .digest('hex');
  // A CronJob's name has at most 52 characters, and a Job's 63.
  return `${cronJob}-${digest.slice(0, 10)}`;
}

function jobFrom({ spec: { jobTemplate } }: CronJob, name: string, { node, stage }: HookRun): Job {
  const { metadata, spec } = jobTemplate;
  const { containers, initContainers = [] } = spec.template.spec;
  for (const container of [...containers, ...initContainers]) {
    // First, so that the container's other variables can refer to it.
    container.env = [
      { name: 'NODE_NAME', value: node },
      ...(container.env ?? []).filter((each) => each.name !== 'NODE_NAME'),
    ];
  }
  return {
    metadata: {
      name,
      namespace: ownNamespace(),
      labels: { ...metadata?.labels, [STAGE_LABEL]: stage },
      annotations: { ...metadata?.annotations, [NODE_ANNOTATION]: node },
    },
    spec: { activeDeadlineSeconds: DEADLINE_SECONDS, ...spec, ttlSecondsAfterFinished: KEEP_SECONDS },
  };
}

interface Surroundings {
  client: KubeClient;
  log: Logger;
  signal: AbortSignal;
}

export class Hooks {
  private readonly surroundings: Surroundings;
  private readonly requeue: (node: string) => void;
  private readonly retries = new Map<string, NodeJS.Timeout>();
  private jobs: Informer<Job> | undefined;

  /** `requeue` is called when `run` may give another answer for that node. */
  constructor(surroundings: Surroundings, requeue: (node: string) => void) {
    this.surroundings = surroundings;
    this.requeue = requeue;
  }

  /** Starts the first of the hooks that has not succeeded, and says what the node waits for. Unset once all have. */
  async run(hooks: Hook[] | undefined, run: HookRun): Promise<Omit<Wait, 'since'> | undefined> {
    for (const [index, hook] of (hooks ?? []).entries()) {
      const [name, namespace] = [jobName(run, hook, index), ownNamespace()];
      const title = `the ${run.stage} hook ${hook.cronJob}`;
      const job = (await this.watchedJobs()).get(name, namespace) ?? (await this.start(hook, name, run));
      if (typeof job === 'string') {
        this.retryLater(run.node);
        return { reason: 'HookFailed', message: `${title} cannot start: ${job}` };
      }
      if (findCondition(job, 'Complete')?.status === 'True') continue;
      const failure = findCondition(job, 'Failed');
      return failure?.status === 'True'
        ? {
            reason: 'HookFailed',
            message: `${title} failed (${failure.reason}); to run it again: kubectl delete job ${name} -n ${namespace}`,
          }
        : { reason: 'WaitingForHook', message: `waiting for ${title}, which runs as the Job ${namespace}/${name}` };
    }
    return undefined;
  }

  /** The watch begins with the first hook, so a cluster with none pays nothing. */
  private async watchedJobs(): Promise<Informer<Job>> {
    if (!this.jobs) {
      const { client, log, signal } = this.surroundings;
      const trim = ({ metadata: { managedFields: _, ...metadata }, status }: Job): Job => ({ metadata, status });
      this.jobs = new Informer(client, Jobs, {
        log,
        signal,
        namespace: ownNamespace(),
        labelSelector: STAGE_LABEL,
        trim,
      });
      this.jobs.onChange((now, before) => {
        const node = (now ?? before)?.metadata.annotations?.[NODE_ANNOTATION];
        if (node) this.requeue(node);
      });
    }
    await this.jobs.synced;
    return this.jobs;
  }

  /** Gives the Job, or why there can be none. */
  private async start({ cronJob }: Hook, name: string, run: HookRun): Promise<Job | string> {
    const { client } = this.surroundings;
    try {
      const source = await client.get(CronJobs, cronJob, { namespace: ownNamespace() });
      if (!source) return `there is no CronJob ${ownNamespace()}/${cronJob}`;
      const job = await client.create(Jobs, jobFrom(source, name, run));
      this.jobs?.observe(job);
      return job;
    } catch (error) {
      if (!(error instanceof ApiError) || [409, 429].includes(error.status) || error.status >= 500) throw error;
      return error.message;
    }
  }

  private retryLater(node: string): void {
    clearTimeout(this.retries.get(node));
    const retry = (): void => {
      this.retries.delete(node);
      this.requeue(node);
    };
    this.retries.set(node, setTimeout(retry, RETRY_MS).unref());
  }
}
