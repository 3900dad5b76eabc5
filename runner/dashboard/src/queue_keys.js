// A queue's blocked keys, and its busiest.
import { actionButton } from "./actions.js";
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { badge, card, link, table, when } from "./parts.js";

/** @import {Action} from "./actions.js" */
/** @import {Child} from "./dom.js" */
/** @import {Visit} from "./visit.js" */

/** @type {(queue: string, key: Api.Key) => Action} */
const clear = (queue, { key, waiting }) => ({
  label: "Clear…",
  question: {
    title: `Clear key ${key}`,
    verb: "Clear",
    danger: true,
    content: h(
      "p",
      {},
      `This discards its waiting and delayed jobs for good, and unblocks it. ${plural(waiting, "job")} waited when this was read.`,
    ),
  },
  doing: "Clearing",
  async perform(post) {
    const { cleared } = await post(`queues/${encodeURIComponent(queue)}/clear`, { key });
    return `Cleared ${plural(cleared, "job")} of key ${key}.`;
  },
});

/** @type {(queue: string, key: Api.Key) => Child} */
function state(queue, { blocked_at: blockedAt, waits_for: waitsFor }) {
  if (blockedAt)
    return [badge("Blocked", "bad"), " ", when(blockedAt), ", by ", link("a failed job", "failed", { queue })];
  if (waitsFor === "key_rate") return "Waits for its rate";
  return waitsFor ? "Waits for an earlier job" : "Waits for its turn";
}

/** @type {(visit: Visit, queue: Api.Queue, keys: Api.Key[]) => Child} */
export const keysCard = (visit, { name, keys: total }, keys) =>
  keys.length > 0 &&
  card(
    "Keys",
    h("span.aside", {}, `The blocked and the busiest of ${count(Math.max(total, keys.length))}`),
    table(keys, ({ key }) => key, [
      ["Key", ({ key }) => key],
      ["Waiting", ({ waiting }) => count(waiting), ".number"],
      ["Running", ({ running }) => count(running), ".number"],
      ["State", (key) => state(name, key), ".wide"],
      ["Action", (key) => actionButton(visit, clear(name, key))],
    ]),
  );
