// The plugins' versions, the hosts that run them, and the ways to change them.
import { actionButton } from "./actions.js";
import { h } from "./dom.js";
import { capitalized, count, duration, percent, plural } from "./format.js";
import { badge, callout, card, empty, failureTone, figure, heading, table, when } from "./parts.js";
import { stallWarning } from "./queue_state.js";
import { promote, reload, reportLines, rollBack } from "./rollout_actions.js";

/** @import {Child, View} from "./dom.js" */
/** @import {Page} from "./parts.js" */
/** @import {Visit} from "./visit.js" */

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} key
 */
function groups(items, key) {
  return [...new Set(items.map(key))].map((value) => items.filter((item) => key(item) === value));
}

/**
 * One line for each version in each state, with the figures of all hosts together.
 * @param {Api.Plugin[]} entries
 */
function versions(entries) {
  return groups(entries, (entry) => `${entry.state} ${entry.sha256}`).map((same) => {
    /** @type {(term: (entry: Api.Plugin) => number) => number} */
    const sum = (term) => same.reduce((total, entry) => total + term(entry), 0);
    const runs = sum((entry) => entry.runs);
    const failing = sum((entry) => entry.failures) / runs;
    return {
      ...same[0],
      hosts: same.length,
      runs,
      failing,
      mean_ms: sum((entry) => entry.mean_ms * entry.runs) / runs,
    };
  });
}

/** @type {(visit: Visit, entries: Api.Plugin[]) => Child} */
function controls(visit, entries) {
  const canary = entries.find((entry) => entry.state === "canary");
  const earlier = canary
    ? entries.find((entry) => entry.state === "active")?.version
    : entries.find((entry) => entry.previous)?.previous;
  return [
    earlier !== undefined && actionButton(visit, rollBack(visit, entries[0].name, earlier)),
    canary && actionButton(visit, promote(visit, canary)),
  ];
}

/** @type {(visit: Visit, entries: Api.Plugin[]) => View} */
function pluginCard(visit, entries) {
  const loaded = versions(entries.filter((entry) => entry.state !== "refused"));
  const refusals = groups(
    entries.filter((entry) => entry.state === "refused"),
    (entry) => entry.error ?? "",
  );
  return card(
    entries[0].name,
    [
      h("span.muted", {}, [...new Set(loaded.flatMap((entry) => entry.jobs))].join(", ")),
      visit.admin && h("span.aside.actions", {}, controls(visit, entries)),
    ],
    refusals.map((same) =>
      callout("bad", h("strong", {}, `Refused on ${same.map((entry) => entry.host).join(", ")}: `), same[0].error),
    ),
    loaded.length > 0 &&
      h(
        "div.even",
        {},
        table(loaded, (entry) => `${entry.state} ${entry.sha256}`, [
          [
            "Version",
            (entry) => [entry.version, " ", h("code.muted", { title: entry.sha256 }, entry.sha256.slice(0, 8))],
          ],
          [
            "State",
            (entry) => (entry.state === "canary" ? badge(`Canary ${entry.percent}%`, "warn") : badge("Active", "good")),
          ],
          ["Hosts", (entry) => count(entry.hosts), ".number"],
          ["Runs", (entry) => count(entry.runs), ".number"],
          [
            "Failing",
            (entry) =>
              h("span", { "data-tone": failureTone(entry.failing) }, entry.runs ? percent(entry.failing) : "–"),
            ".number",
          ],
          ["Mean run", (entry) => (entry.runs ? duration(entry.mean_ms) : "–"), ".number"],
        ]),
      ),
  );
}

/** @type {(host: Api.Host, plugins: Api.Plugin[]) => View} */
function hostCard(host, plugins) {
  const workers = Object.entries(host.queues).map(([queue, served]) => `${queue} ${served.workers}`);
  const loaded = plugins.filter((plugin) => plugin.host === host.name && plugin.state !== "refused");
  return card(
    host.name,
    [
      host.stalled
        ? badge("Stalled", "bad")
        : badge(capitalized(host.state), host.state === "running" ? "good" : "warn"),
      h("span.aside", {}, `jobdock ${host.version}, started `, when(host.started_at)),
    ],
    stallWarning(host),
    host.files_differ &&
      callout(
        "warn",
        "Its files differ from the bindings that all hosts route by. Give every host the same files, and reload.",
      ),
    h(
      "dl.facts",
      {},
      figure("Workers", workers.join(", ") || "None"),
      figure(
        "Plugins",
        loaded.map((plugin) => `${plugin.name} ${plugin.version}${plugin.percent ? " (canary)" : ""}`).join(", ") ||
          "None",
      ),
      figure(
        "Last reload",
        host.last_reload ? [when(host.last_reload.at), reportLines(host.last_reload)] : "None since it started",
      ),
      host.last_rollback && figure("Last rollback", [when(host.last_rollback.at), reportLines(host.last_rollback)]),
    ),
  );
}

/** @type {(visit: Visit) => Page} */
export const pluginsPage = (visit) => ({
  title: "Plugins and hosts",
  async load(read) {
    /** @type {[Api.Plugin[], Api.Host[]]} */
    const [plugins, hosts] = await Promise.all([read("plugins"), read("hosts")]);
    return () => [
      heading(this.title, actionButton(visit, reload(visit))),
      plugins.length === 0 && empty("No plugins yet", "Put a .so file in the plugin folder, and reload."),
      groups(plugins, (plugin) => plugin.name).map((entries) => pluginCard(visit, entries)),
      h("h2.section", {}, plural(hosts.length, "host")),
      h(
        "div.hosts",
        {},
        hosts.map((host) => hostCard(host, plugins)),
      ),
    ];
  },
});
