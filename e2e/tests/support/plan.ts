import { Command } from 'commander';
import { coloursFor } from '../../../cli/output/print.js';
import { isFinding, readPlan } from '../../../cli/plan/command.js';
import { definePlan } from '../../../cli/plan/define.js';
import { planMarkdown } from '../../../cli/plan/markdown.js';
import { planLines } from '../../../cli/plan/view.js';

export function planOptions(...args) {
  const program = new Command().exitOverride();
  definePlan(program);
  const [command] = program.commands;
  return command
    .action(() => undefined)
    .parse(args, { from: 'user' })
    .opts();
}

/** `mcfg plan ARGS` without the cost of a process, in all of its formats. `pools` are by name. */
export async function planInProcess(...args) {
  const options = planOptions(...args);
  const [plan, posted] = [await readPlan(options), await readPlan({ ...options, output: 'markdown' })];
  const json = JSON.parse(JSON.stringify(plan));
  return {
    json,
    pools: Object.fromEntries(json.pools.map((pool) => [pool.name, pool])),
    exitCode: Number(isFinding(plan, options)),
    text: planLines(plan, coloursFor({})).join('\n'),
    markdown: planMarkdown(posted).join('\n'),
  };
}

/** What a person would copy from the end of a plan's text. */
export const suggestedYaml = (text) => `${text.slice(text.indexOf('# Apply this policy')).trimEnd()}\n`;

/** An ACM Policy that holds the object. */
export function inPolicy(objectDefinition, remediationAction = 'enforce') {
  const apiVersion = 'policy.open-cluster-management.io/v1';
  const metadata = { name: objectDefinition.metadata.name };
  const spec = { 'object-templates': [{ complianceType: 'mustonlyhave', objectDefinition }] };
  const templates = [{ objectDefinition: { apiVersion, kind: 'ConfigurationPolicy', metadata, spec } }];
  return { apiVersion, kind: 'Policy', metadata, spec: { remediationAction, 'policy-templates': templates } };
}
