import { Html } from './html.js';

export const STYLE = new Html(`
:root { color-scheme: light dark; --ink: #1c2430; --muted: #5d6878; --page: #fff; --panel: #f2f4f7; --good: #17753c; --bad: #c02636; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e8ee; --muted: #9aa5b4; --page: #14181f; --panel: #222833; --good: #5fd08a; --bad: #ff7b86; }
}
body { max-width: 1080px; margin: 0 auto; padding: 24px 32px; font: 14px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--page); overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 22px; }
h2 { margin: 24px 0 8px; padding-bottom: 4px; font-size: 16px; border-bottom: 1px solid var(--panel); }
h3 { margin: 12px 0 6px; font-size: 14px; }
p, ul { margin: 4px 0; }
ul { padding: 0; list-style: none; }
li ul { color: var(--muted); }
code, pre { font: 12px/1.5 ui-monospace, monospace; }
.muted, .caption { color: var(--muted); font-weight: normal; }
.good { color: var(--good); }
.bad { color: var(--bad); }
#verdicts > li { padding-left: 22px; }
li b { display: inline-block; width: 22px; margin-left: -22px; }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(420px, 100%), 1fr)); gap: 0 32px; }
.finish { margin: 10px 0; font-size: 16px; font-weight: 600; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 2px 28px 2px 0; text-align: left; }
th { color: var(--muted); font-weight: normal; }
#risks { padding-left: 20px; list-style: disc; }
summary { margin-top: 12px; cursor: pointer; }
.log li { display: flex; gap: 12px; }
.log time { flex: none; min-width: 9em; color: var(--muted); font-variant-numeric: tabular-nums; }

.draining { --colour: #e9a820; }
.blocked { --colour: #b3560f; }
.applying { --colour: #3b82e0; }
.rebooting { --colour: #7a4bd0; }
.checking { --colour: #19b1c4; }
.soaking { --colour: #63bf7b; }
.paused { --colour: #b9a58c; }
.window { --colour: #a5d8ea; }
.waiting { --colour: #e5cf7a; }
.degraded { --colour: #dc3545; }
.not-ready { --colour: #8a94a3; }
.unavailable { --colour: #c9ced6; }
.taken { --colour: #9cc1f2; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 14px; margin-bottom: 10px; font-size: 12px; }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 5px; background: var(--colour); }
.legend .budget { height: 3px; border-top: 2px dashed var(--bad); }
.legend .change, .mark.change { --colour: var(--ink); border-radius: 50%; }
.legend .fault, .mark.fault { --colour: var(--bad); clip-path: polygon(0 0, 100% 0, 50% 100%); }

.row { display: flex; height: 18px; margin: 3px 0; }
.label { flex: 0 0 120px; overflow: hidden; font-size: 12px; white-space: nowrap; text-overflow: ellipsis; }
.track { position: relative; flex: 1; background: var(--panel); }
.span { position: absolute; height: 100%; min-width: 2px; background: var(--colour); }
.span.rebooting { z-index: 1; }
.mark { position: absolute; z-index: 2; top: 4px; width: 10px; height: 10px; margin-left: -5px; background: var(--colour); }
.pace { height: 14px; color: var(--muted); }
.pace .label { line-height: 14px; }
.node .mark { top: -3px; }
.crowded .node { height: 3px; margin: 0; }
.crowded .node .label { visibility: hidden; }
.chart { height: 52px; margin-top: 8px; }
.chart svg { display: block; width: 100%; height: 100%; }
.chart path { fill: var(--colour); }
.chart .budget { fill: none; stroke: var(--bad); stroke-width: 1.5; stroke-dasharray: 5 4; vector-effect: non-scaling-stroke; }
.axis .track { background: none; }
.axis .track span { position: absolute; transform: translateX(-50%); font-size: 11px; color: var(--muted); white-space: nowrap; }
.caption { margin: 0 0 0 120px; font-size: 12px; }

pre { margin: 0 0 8px; padding: 6px 10px; white-space: pre-wrap; background: var(--panel); }
.added { color: var(--good); }
.removed { color: var(--bad); }
.place { color: var(--muted); }
`);
