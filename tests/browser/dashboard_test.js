// Each task of an operator, in a browser, against real hosts. Names, ids, payloads and errors hold markup.
import assert from "node:assert/strict";

import {
  card,
  counts,
  dialog,
  figure,
  follow,
  link,
  markup,
  open,
  press,
  rows,
  scenario,
  search,
  shows,
  signIn,
  told,
} from "./browser.js";
import { tokens } from "./installation.js";
import { eventually } from "./processes.js";
import { failing } from "./shop.js";

const queue = `q${markup}`;
const event = `e${markup}`;
const listener = `l${markup}`;
const events = {
  events: {
    [event]: {
      listeners: {
        [listener]: { job: "Probe", queue },
        WebOnly: { job: "Tally", queue: "side", when: { channel: markup }, sample: { percent: 12.5, by: "user" } },
        Orphan: { job: "Unprovided", queue: "side", delay: "1h", shadow: true },
      },
    },
  },
  queues: { [queue]: { workers: 1 }, side: { workers: 1 } },
  jobs: { Bulk: { batch: { size: 1, wait: "1ms" }, on_failure: { job: "Probe", queue: "side" } } },
  alerts: {
    channels: { off: { url: "" } },
    rules: { [`r${markup}`]: { queue, depth: 20, notify: ["off"] } },
  },
};

const jobs = (count, data, more = {}) =>
  Array.from({ length: count }, (_, n) => ({ job: "Probe", queue, data: data(n), ...more }));

scenario("a token signs in, and a viewer can only read", { events, role: null }, async (page, site) => {
  await site.api(
    "jobs",
    jobs(1, () => failing("no")),
  );
  const [row] = await site.waitForFailed(1);

  await signIn(page, "wröng 订单");
  await shows(page.getByRole("alert"), "token is wrong");
  await signIn(page, tokens.producer);
  await shows(page.getByRole("alert"), "producer");
  await signIn(page, tokens.viewer);
  await shows(page.getByRole("banner"), "Read-only");
  await page.reload();
  for (const [name, query, text] of [
    ["queue", { name: queue }, queue],
    ["failed", {}, "Causes"],
    ["row", { id: row.id }, "Payload"],
    ["plugins", {}, "probe"],
  ]) {
    await open(page, name, query);
    await shows(page.getByRole("main"), text);
    await counts(page.getByRole("button", { name: /Pause|Scale|Retry|Forget|Reload|Roll|Promote/ }), 0);
  }

  await press(page, "Sign out");
  await page.reload();
  await page.getByLabel("Stay signed in").check();
  await signIn(page, tokens.admin);
  await page.getByRole("button", { name: "Reload…" }).waitFor();
  const other = await page.context().newPage();
  await other.goto(page.url().split("#")[0]);
  await other.getByRole("heading", { name: "Overview" }).waitFor();
});

scenario("a backlog is seen, looked into, and cleared by scaling", { events }, async (page, site) => {
  const hosts = site.hosts.length;
  await site.api(
    "jobs",
    jobs(30 + hosts, (n) => ({ gate: "go", n, note: markup })),
  );
  await site.api(
    "jobs",
    jobs(2, () => "later", { delay: "2h" }),
  );

  await shows(figure(card(page, queue), "Depth"), /^30$/);
  await shows(figure(card(page, queue), "Drains in"), "Not draining");
  await shows(page.getByRole("list", { name: "Alerts" }), `r${markup}`);
  const chart = card(page, queue).getByRole("img");
  await eventually(async () =>
    assert.match(await chart.getAttribute("aria-label"), /last hour; peak 3[0-2]; alert r<img.* 20$/),
  );
  await chart.locator("canvas").waitFor();
  await follow(link(page, "1 week"));
  await card(page, queue)
    .getByRole("img", { name: /last week/ })
    .waitFor();

  await follow(link(page.getByRole("main"), /^q<img/));
  await counts(rows(page, "Jobs"), 25);
  await shows(rows(page, "Jobs").first(), /"n":\d,/, "<img src=x");
  await follow(link(page, "Next"));
  await shows(card(page, "Jobs"), "26–30 of 30", `"n":${29 + hosts},`);
  await follow(link(page, "Delayed 2"));
  await shows(card(page, "Jobs"), '"later"', /in (2h|1h 5\dm)/);
  await follow(link(page, `Running ${hosts}`));
  await shows(card(page, "Jobs"), /"n":\d,/, (await site.api("hosts"))[0].name);

  await press(page, "Scale…");
  await page.getByLabel("Workers on each host").fill("3");
  await press(dialog(page), "Scale");
  await site.waitForQueue(queue, { workers: 3 * hosts, running: 3 * hosts });
  await shows(figure(page, "Workers"), `${3 * hosts}Set by hand`);
  await press(page, "Pause");
  await site.waitForQueue(queue, { paused: true });
  await shows(page.getByRole("heading", { level: 1 }), queue, "Paused");
  site.openGate("go");
  await press(page, "Resume");
  await site.waitForQueue(queue, { paused: false, done: 30 + hosts });
  await press(page, "Scale…");
  await page.getByLabel("Workers on each host").fill("auto");
  await press(dialog(page), "Scale");
  await site.waitForQueue(queue, { workers: hosts, scaled_to: null });
});

scenario("failed jobs are grouped, filtered, paged, retried and forgotten", { events }, async (page, site) => {
  await site.api(
    "jobs",
    jobs(30, (n) => failing(`order ${n}: HTTP 503 ${markup}`)),
  );
  await site.waitForFailed(30);
  await site.api(
    "jobs",
    jobs(4, () => failing("no phone number"), { queue: "side" }),
  );
  await site.waitForFailed(34);

  await follow(link(page, "Failed"));
  await counts(rows(page, "Causes"), 2);
  await shows(rows(page, "Causes").first(), "order #: HTTP 503 <img src=x", queue, /30$/);
  await follow(link(page, "Older"));
  await counts(rows(page, "Jobs"), 9);
  await shows(rows(page, "Jobs").last(), (await site.api("failed")).at(-1).error);

  await page.getByLabel("Queue", { exact: true }).selectOption("side");
  await counts(rows(page, "Jobs"), 4);
  await rows(page, "Jobs").nth(0).getByRole("checkbox").check();
  await rows(page, "Jobs").nth(2).getByRole("checkbox").check();
  const [, second, , fourth] = await site.api("failed?queue=side");
  await press(page, "Forget 2 selected");
  await press(dialog(page), "Cancel");
  await press(page, "Forget 2 selected");
  await press(dialog(page), "Forget");
  await told(page, "Forgot 2 jobs.");
  assert.deepEqual(await site.api("failed?queue=side"), [second, fourth]);

  // A job that fails while the question is open is not among those that were meant.
  await press(page, "Forget all 2");
  await site.api(
    "jobs",
    jobs(1, () => failing("a new fault"), { queue: "side" }),
  );
  await site.waitForFailed(33);
  await press(dialog(page), "Forget");
  assert.equal((await site.waitForFailed(31))[0].error, "a new fault");

  await follow(link(page, "Clear"));
  await page.getByLabel("Error").fill("order 29: HTTP 503 <img");
  await press(page, "Filter");
  await counts(rows(page, "Jobs"), 1);
  await page.getByLabel("Select this page").check();
  site.openGate("cured");
  await press(page, "Retry 1 selected");
  await press(dialog(page), "Retry");
  await shows(page.getByRole("main"), "No job matches");

  await follow(link(page, "Clear"));
  await follow(link(card(page, "Causes"), /^order #/));
  await press(page, "Retry all 29");
  await press(dialog(page), "Retry");
  await told(page, "Retried 29 jobs.");
  await site.waitForQueue(queue, { done: 30 });
  await site.waitForFailed(1);
});

scenario(
  "dead letters stand apart, and a compensated job is retried only on purpose",
  { events },
  async (page, site) => {
    const data = `{"z":1.10,"id":12345678901234567890,"do":"fail","until":"cured","reason":${JSON.stringify(markup)}}`;
    await site.api("jobs", `{"job": "Bulk", "queue": "side", "data": ${data}}`);
    await site.waitForFailed(2);

    await open(page, "failed");
    await shows(rows(page, "Jobs"), "Bulk", "Compensated");
    await follow(link(page, "1 dead letter"));
    await shows(rows(page, "Jobs"), "Probe");
    await follow(link(card(page, "Jobs"), markup));
    await shows(page.getByRole("heading", { level: 1 }), "Dead letter");
    await shows(card(page, "Error"), markup);
    await shows(card(page, "Payload"), '"z": 1.10,\n  "id": 12345678901234567890,', JSON.stringify(markup));
    await shows(figure(page, "Plugin version"), "1.0.0");
    await press(page, "Forget");
    await press(dialog(page), "Forget");
    await shows(page.getByRole("main"), "No dead letters");

    site.openGate("cured");
    await follow(link(page, "Failed jobs"));
    await follow(link(card(page, "Jobs"), markup));
    await press(page, "Retry");
    await press(dialog(page), "Retry");
    await told(page, /Skipped 1: .*compensated/);
    await press(page, "Retry");
    await page.getByLabel("Include compensated").check();
    await press(dialog(page), "Retry");
    await shows(page.getByRole("main"), "No failed jobs");
    await site.waitForQueue("side", { done: 1 });
  },
);

scenario("the bindings show what flows, and a search says why nothing came", { events }, async (page, site) => {
  await follow(link(page, "Bindings"));
  const branch = (name) => card(page, event).getByRole("listitem", { name, exact: true });
  await shows(branch(listener), listener, queue, "0/s", "probe", "1.0.0");
  await shows(branch("WebOnly"), "if channel is", "for 12.5% by user", "side");
  await shows(branch("Orphan"), "after 1h", "Shadow", "No handler");
  await eventually(async () => {
    await site.api("events", { event, data: {} });
    assert.match(await branch(listener).locator(".edge b").textContent(), /[1-9]/);
  });

  const id = `1042${markup}`;
  await site.api("events", { event, id, trace_id: "trace-7", data: failing(`no SMS ${markup}`) });
  await site.waitForFailed(1);
  for (const text of [id, "trace-7"]) {
    await search(page, text);
    await shows(
      card(page, `${event} ${id}`),
      "Gave up after 1 attempt",
      `no SMS ${markup}`,
      "Skipped",
      "No plugin provides Unprovided",
    );
  }
  await follow(link(page, "Open the failed job"));
  await shows(figure(page, "Listener"), listener);

  await site.api(`queues/${encodeURIComponent(queue)}/pause`, {});
  await site.api("events", { event, id: 1043, data: {} });
  await search(page, "1043");
  await shows(card(page, `${event} 1043`), "Its queue is paused");
  await search(page, "unknown");
  await shows(page.getByRole("main"), "Nothing is known");
});

scenario(
  "a canary is compared, promoted and rolled back, and a refusal is explained",
  { events },
  async (page, site) => {
    const finish = async (verb, ...report) => {
      await press(dialog(page), verb);
      await shows(dialog(page).filter({ hasText: "Close" }), ...report);
      await press(dialog(page), "Close");
    };
    const versions = () => rows(page, "probe");
    await follow(link(page, "Plugins"));
    site.install("<xss>2</xss>");
    await press(page, "Reload…");
    await page.getByLabel("Canary share").fill("50");
    await finish("Reload", "Changed", "<xss>2</xss>");
    await site.api(
      "jobs",
      jobs(60, () => ({})),
    );
    await shows(versions().filter({ hasText: "Canary 50%" }).locator("[data-label=Runs]"), /[1-9]/);
    await shows(versions().filter({ hasText: "Active" }), "1.0.0");

    await press(page, "Promote");
    await finish("Promote", "Promoted");
    await counts(versions(), 1);
    await shows(versions(), "<xss>2</xss>", "Active");
    await press(page, "Roll back");
    await shows(dialog(page), "goes back to 1.0.0");
    await finish("Roll back", "Rolled back");
    await shows(versions(), "1.0.0");
    await shows(figure(page, "Last rollback").first(), "probe");

    site.write("etc/plugins/broken.so", "no library");
    site.write("etc/events.json", JSON.stringify({ ...events, [markup]: 1 }));
    await press(page, "Reload…");
    await finish("Reload", "Refused", "broken");
    await page.reload();
    await shows(figure(page, "Last reload").first(), "Refused", "<img src=x");
    await shows(card(page, "broken"), "Refused on");
  },
);

scenario("a page says when it is stale, and recovers", { events, http: {}, role: null }, async (page, site) => {
  const state = page.getByRole("status");
  await card(page, queue).waitFor();
  await shows(state, "Live");

  site.signalHosts("SIGSTOP");
  await shows(page.getByRole("alert"), "out of date");
  await shows(state, "Stale");
  await shows(card(page, queue), "Depth");
  site.signalHosts("SIGCONT");
  await shows(state, "Live");

  await site.stopRedis();
  await shows(page.locator(".stale"), "Redis");
  await open(page, "bindings");
  await shows(page.getByRole("main"), "cannot be shown", "Redis");
  await open(page, "failed");
  await shows(page.getByRole("main"), "No failed jobs");
  await shows(page.getByRole("banner"), "Queues unknown");
  await site.startRedis();
  await open(page, "bindings");
  await card(page, event).waitFor();
  await shows(state, "Live");
});

scenario(
  "no page is wider than a phone",
  { events, viewport: { width: 360, height: 740 }, colorScheme: "dark" },
  async (page, site) => {
    await site.api("events", { event, id: "w".repeat(200), data: failing("e".repeat(3000)) });
    await site.api(
      "jobs",
      jobs(1, () => "d".repeat(9000), { delay: "1h" }),
    );
    const [row] = await site.waitForFailed(1);
    for (const [name, query, text] of [
      ["overview", {}, "Depth"],
      ["queue", { name: queue, state: "delayed" }, "ddd"],
      ["failed", {}, "eee"],
      ["row", { id: row.id }, "eee"],
      ["bindings", {}, "Orphan"],
      ["plugins", {}, "probe"],
      ["search", { id: row.event_id }, "eee"],
    ]) {
      await open(page, name, query);
      await shows(page.getByRole("main"), text);
      assert.equal(await page.locator("html").evaluate((root) => root.scrollWidth - root.clientWidth), 0, name);
    }
  },
);
