// Retrying and forgetting failed rows, whether one, a selection or all that match.
import { actionButton } from "./actions.js";
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { badge } from "./parts.js";

/** @import {Action, Outcome} from "./actions.js" */
/** @import {Child} from "./dom.js" */
/** @import {Visit} from "./visit.js" */

/**
 * @typedef {object} Selection
 * @property {string} label follows the verb on the buttons
 * @property {Child} description of the rows, for the question
 * @property {object} filter the same rows, as the API takes them
 * @property {number} size
 * @property {boolean} dead whether they are dead letters
 * @property {boolean} mayNeedForce whether a plain retry may skip some of them
 * @property {Child} [warning] against retrying them
 * @property {() => void} [gone] called once none of them is left
 */

/** @type {(row: Api.Row) => Child} */
export const rowBadges = (row) => [
  row.dead_letter && badge("Dead letter", "bad"),
  row.compensated && badge("Compensated", "warn"),
];

/** @type {(selection: Selection, size?: number) => string} */
const amount = (selection, size = selection.size) => plural(size, selection.dead ? "dead letter" : "job");

/** @type {(verb: string, changed: number, report: Api.RowReport, selection: Selection) => Outcome} */
function outcome(verb, changed, { skipped }, selection) {
  if (skipped.length === 0) selection.gone?.();
  const missing = selection.size - changed - skipped.length;
  const done = `${verb} ${amount(selection, changed)}.${missing > 0 ? ` ${count(missing)} had gone already.` : ""}`;
  if (skipped.length === 0) return done;
  const reasons = [...new Set(skipped.map(({ reason }) => reason))];
  const more = reasons.length > 3 ? `; and ${plural(reasons.length - 3, "other reason")}` : "";
  const advice = skipped.some(({ forceable }) => forceable) ? " To include those, retry and tick the box." : "";
  return [`${done} Skipped ${count(skipped.length)}: ${reasons.slice(0, 3).join("; ")}${more}.${advice}`, "warn"];
}

/** @type {(selection: Selection) => Action} */
const retry = (selection) => ({
  label: `Retry ${selection.label}`.trim(),
  style: ".primary",
  question: {
    title: `Retry ${amount(selection)}?`,
    verb: "Retry",
    content: [
      selection.description,
      selection.warning,
      h("p", {}, "Each goes to the end of its queue with fresh attempts, and leaves the list."),
      selection.mayNeedForce &&
        h(
          "label.check",
          {},
          h("input", { type: "checkbox", name: "force" }),
          selection.dead
            ? "Include dead letters whose job has run again since, though they would undo its work"
            : "Include compensated jobs, though their on_failure job has been queued already",
        ),
    ],
  },
  doing: "Retrying",
  async perform(post, fields) {
    const report = await post("failed/retry", { ...selection.filter, force: "force" in fields });
    return outcome("Retried", report.retried, report, selection);
  },
});

/** @type {(selection: Selection) => Action} */
const forget = (selection) => ({
  label: `Forget ${selection.label}`.trim(),
  style: ".danger",
  question: {
    title: `Forget ${amount(selection)}?`,
    verb: "Forget",
    danger: true,
    content: [selection.description, h("p", {}, "This deletes the payload and the error for good. Nothing will run.")],
  },
  doing: "Forgetting",
  async perform(post) {
    const report = await post("failed/forget", selection.filter);
    return outcome("Forgot", report.forgotten, report, selection);
  },
});

/** @type {(visit: Visit, selection: Selection) => Child} */
export const rowButtons = (visit, selection) => [forget, retry].map((action) => actionButton(visit, action(selection)));
