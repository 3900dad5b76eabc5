// The plugins, the hosts that run them, and the deploys that brought them there.
import { actionButton } from "./actions.js";
import { deployLines, deployTitle, hostWarning, lastChange, reportLines } from "./deploy_parts.js";
import { h } from "./dom.js";
import { buildLabel, capitalized, plural } from "./format.js";
import { badge, card, empty, figure, heading, when } from "./parts.js";
import { pluginCard } from "./plugin_card.js";
import { stallWarning } from "./queue_state.js";
import { reload } from "./rollout_actions.js";

/** @import {Child, View} from "./dom.js" */
/** @import {Page} from "./parts.js" */
/** @import {Visit} from "./visit.js" */

/** @type {(host: Api.Host) => View} */
function hostBadge({ state, stalled, differs }) {
  if (state === "silent" || state === "gone") return badge(capitalized(state), "bad");
  if (stalled) return badge("Stalled", "bad");
  if (state !== "running") return badge(capitalized(state), "warn");
  return differs.length > 0 ? badge("Differs", "warn") : badge("Running", "good");
}

/** @type {(host: Api.Host, plugins: Api.Plugin[]) => View} */
function hostFacts(host, plugins) {
  const workers = Object.entries(host.queues).map(([queue, served]) => `${queue} ${served.workers}`);
  const loaded = plugins
    .filter((plugin) => plugin.host === host.name && plugin.state !== "refused")
    .map((plugin) => `${plugin.name} ${buildLabel(plugin)}${plugin.state === "active" ? "" : ` as ${plugin.state}`}`);
  return h(
    "dl.facts",
    {},
    figure("Workers", workers.join(", ") || "None"),
    figure("Plugins", loaded.join(", ") || "None"),
    figure(
      "Last reload",
      host.last_reload ? [when(host.last_reload.at), reportLines(host.last_reload)] : "None since it started",
    ),
    host.last_rollback && figure("Last rollback", [when(host.last_rollback.at), reportLines(host.last_rollback)]),
  );
}

/** @type {(host: Api.Host, plugins: Api.Plugin[]) => View} */
const hostCard = (host, plugins) =>
  card(
    host.name,
    [hostBadge(host), h("span.aside", {}, `jobdock ${host.version}, started `, when(host.started_at))],
    stallWarning(host),
    hostWarning(host),
    host.state !== "gone" && hostFacts(host, plugins),
  );

/** @type {(deploys: Api.Deploy[]) => Child} */
const deployList = (deploys) =>
  deploys.length > 0 &&
  card(
    "Deploys",
    h("span.muted", {}, "Newest first"),
    h(
      "ul.deploys",
      {},
      deploys.map((deploy) => h("li", { key: deploy.id }, h("p", {}, deployTitle(deploy)), deployLines(deploy))),
    ),
  );

/** @type {(visit: Visit) => Page} */
export const pluginsPage = (visit) => ({
  title: "Plugins and hosts",
  async load(read) {
    /** @type {[Api.Plugin[], Api.Host[], Api.Ban[], Api.Deploy[]]} */
    const [plugins, hosts, bans, deploys] = await Promise.all([
      read("plugins"),
      read("hosts", { all: true }),
      read("bans"),
      read("deploys", { limit: 20 }),
    ]);
    const live = hosts.filter(({ state }) => state !== "gone");
    const names = [...new Set([...plugins, ...bans].map(({ name }) => name))];
    // A host that has died is news for an hour, and then only has its card.
    const news = hosts.filter((host) => host.state !== "gone" || Date.now() - Date.parse(host.last_seen ?? "") < 3.6e6);
    return () => [
      heading(this.title, actionButton(visit, reload(visit))),
      news.map(hostWarning),
      lastChange(deploys.find(({ changes }) => changes.length > 0)),
      plugins.length === 0 && empty("No plugins yet", "Put a .so file in the plugin folder, and reload."),
      names.map((name) => pluginCard(visit, name, plugins, bans, live.length)),
      h(
        "h2.section",
        {},
        plural(live.length, "host"),
        live.length < hosts.length && `, and ${hosts.length - live.length} gone`,
      ),
      h(
        "div.hosts",
        {},
        hosts.map((host) => hostCard(host, plugins)),
      ),
      deployList(deploys),
    ];
  },
});
