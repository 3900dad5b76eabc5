// Reloading, promoting and rolling back, each of which ends in a report from every host.
import { ask } from "./actions.js";
import { asProblem } from "./api.js";
import { h } from "./dom.js";
import { capitalized } from "./format.js";
import { badge } from "./parts.js";

/** @import {Action, Outcome} from "./actions.js" */
/** @import {View} from "./dom.js" */
/** @import {Tone} from "./parts.js" */
/** @import {Visit} from "./visit.js" */

/** @type {(report: Api.Report) => View} */
export function reportLines({ changes, refusals, notes }) {
  /** @type {(lines: string[], label: string, tone: Tone) => View[]} */
  const items = (lines, label, tone) => lines.map((line) => h("li", {}, badge(label, tone), h("span", {}, line)));
  const all = [...items(refusals, "Refused", "bad"), ...items(changes, "Changed", "good"), ...items(notes, "Note", "")];
  return h("ul.report", {}, all.length > 0 ? all : h("li.muted", {}, "Nothing had changed."));
}

/** @type {(visit: Visit, done: string, answer: Promise<Api.Rollout>) => Promise<Outcome>} */
async function report(visit, done, answer) {
  /** @type {(title: string, hosts: Api.Rollout["hosts"]) => void} */
  const show = (title, hosts) =>
    void ask(visit, { title, content: hosts.map((host) => [h("h3", {}, host.host), reportLines(host)]) });
  try {
    show(done, (await answer).hosts);
    return `${done}.`;
  } catch (error) {
    const { hosts, detail } = asProblem(error).body;
    if (!hosts) throw error;
    show(capitalized(detail), hosts);
    return [`${capitalized(detail)}.${visit.signal.aborted ? " The Plugins page has each host's report." : ""}`, "bad"];
  }
}

/** @type {(visit: Visit) => Action} */
export const reload = (visit) => ({
  label: "Reload…",
  style: ".primary",
  question: {
    title: "Reload all hosts?",
    verb: "Reload",
    content: [
      h("p", {}, "Each host loads its own config and plugin files. No queue stops."),
      h(
        "label",
        {},
        "Canary share, in percent",
        h("input", { name: "canary", type: "number", min: 1, max: 100, placeholder: "None: switch at once" }),
      ),
    ],
  },
  doing: "Reloading",
  perform: (post, { canary }) => report(visit, "Reloaded", post("reload", canary ? { canary: Number(canary) } : {})),
});

/** @type {(visit: Visit, canary: Api.Plugin) => Action} */
export const promote = (visit, { name, version }) => ({
  label: "Promote",
  style: ".primary",
  question: {
    title: `Promote ${name}?`,
    verb: "Promote",
    content: h("p", {}, `Version ${version} will run all of its jobs, on every host.`),
  },
  doing: "Promoting",
  perform: (post) => report(visit, "Promoted", post(`plugins/${encodeURIComponent(name)}/promote`)),
});

/** @type {(visit: Visit, name: string, earlier: string) => Action} */
export const rollBack = (visit, name, earlier) => ({
  label: "Roll back",
  style: ".danger",
  question: {
    title: `Roll back ${name}?`,
    verb: "Roll back",
    danger: true,
    content: h("p", {}, `Every host goes back to ${earlier}. The newer file is never loaded again.`),
  },
  doing: "Rolling back",
  perform: (post) => report(visit, "Rolled back", post(`plugins/${encodeURIComponent(name)}/rollback`)),
});
