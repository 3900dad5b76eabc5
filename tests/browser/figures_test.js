// Figures are right, and trouble shows.
import assert from "node:assert/strict";

import { card, counts, figure, follow, link, open, press, reread, rows, scenario, shows } from "./browser.js";
import { eventually } from "./processes.js";
import { events, fail, jobs } from "./shop.js";

const main = (page) => page.getByRole("main");
const flowOf = async (site, name) => (await site.api("rates")).queues.find((queue) => queue.name === name);
const limited = { ...events, queues: { mail: { workers: 1, rate: "20/s" }, stock: { workers: 1, rate: "20/s" } } };

scenario("the verdict follows the depth, and a pause at once", { events: limited }, async (page, site) => {
  // In "mail", delayed jobs fall due at 200 a second. In "stock" a backlog drains, while far-off jobs arrive.
  const falling = Array.from({ length: 12_000 }, (_, n) => ({
    job: "Probe",
    queue: "mail",
    data: 0,
    delay: `${1 + 5 * n}ms`,
  }));
  await site.api("jobs", [...falling, ...jobs(2000, () => 0, { queue: "stock" })]);
  const verdict = (name) => figure(card(page, name), "Drains in").textContent();
  await eventually(async () => {
    await site.api(
      "jobs",
      jobs(50, () => 0, { queue: "stock", delay: "1h" }),
    );
    assert.match(await verdict("stock"), /^\d/);
    assert.equal(await verdict("mail"), "Not draining");
  });

  await open(page, "queue", { name: "stock" });
  await press(page, "Pause");
  await page.getByRole("button", { name: "Resume" }).waitFor();
  assert.equal(await figure(page, "Drains in").textContent(), "Paused");
});

scenario("jobs that wait to retry are on the overview", { events }, async (page, site) => {
  await site.api(
    "jobs",
    jobs(150, () => ({ do: "retry", delay_ms: 300_000 }), { queue: "stock" }),
  );
  await site.waitForQueue("stock", { delayed: 150 });
  await reread(page);
  await shows(figure(card(page, "stock"), "To retry"), /^150$/);
  await shows(figure(page.getByLabel("Totals"), "To retry"), /^150$/);
  await shows(page.getByRole("region").first(), "stock");
});

const fiveQueues = {
  queues: Object.fromEntries(["a", "b", "c", "d", "z"].map((name) => [name, { workers: 1 }])),
  alerts: { rules: { Busy: { depth: 10 }, Swamped: { depth: 20 } } },
};

scenario(
  "the queue in trouble comes first, and its alerts are one link",
  { events: fiveQueues },
  async (page, site) => {
    await site.api(
      "jobs",
      jobs(30, () => ({ gate: "go" }), { queue: "z" }),
    );
    await eventually(async () => assert.equal((await site.api("alerts")).incidents.length, 2));
    await reread(page);
    const alerts = page.getByRole("list", { name: "Alerts" });
    await shows(alerts, "Busy", "Swamped");
    assert.deepEqual(await page.getByRole("heading", { level: 2 }).allTextContents(), ["z", "a", "b", "c", "d"]);
    assert.ok((await card(page, "z").boundingBox()).y < page.viewportSize().height - 100);
    assert.equal(await main(page).getByText("Swamped").count(), 1);
    await follow(alerts.getByRole("link"));
    await shows(page.getByRole("heading", { level: 1 }), /^z$/);
    site.openGate("go");
  },
);

scenario("the oldest wait is that of a job moved behind a newer one", { events }, async (page, site) => {
  for (const queue of ["mail", "stock"]) await site.api(`queues/${queue}/pause`, {});
  await site.api(
    "jobs",
    jobs(1, () => "old"),
  );
  await eventually(async () => assert.ok((await flowOf(site, "mail")).oldest_ms > 3000));
  await site.api(
    "jobs",
    jobs(1, () => "new", { queue: "stock" }),
  );
  await site.api("queues/mail/move", { to: "stock" });
  await open(page, "queue", { name: "stock" });
  assert.match(await figure(page, "Oldest wait").textContent(), /^([3-9](\.\d)?s|\d\ds|\d+m( \d+s)?)$/);
});

scenario("a click does not make a silent host look live", { events }, async (page, site) => {
  const state = page.getByRole("status");
  site.signalHosts("SIGSTOP");
  await reread(page);
  await shows(state, "Stale");
  await link(page, "1 day").click();
  await eventually(async () => assert.match(await page.evaluate(() => globalThis.location.hash), /span=day/));
  assert.equal(await state.textContent(), "Stale");
  await shows(page.getByRole("alert"), "out of date");
  await shows(card(page, "mail"), "Depth");
  site.signalHosts("SIGCONT");
  await shows(state, "Live");
  await card(page, "mail")
    .getByRole("img", { name: /last day/ })
    .waitFor();
});

// A week that ends three days after the clocks in Berlin went back, with one step that has no neighbour.
function loneStep(history) {
  const nowMs = Date.parse("2026-10-28T12:00Z");
  const fromMs = nowMs - 7 * 86_400_000;
  const times = [fromMs, fromMs + history.step_ms, nowMs - 300 * history.step_ms, nowMs - history.step_ms, nowMs];
  const zeros = times.map(() => 0);
  const columns = { depth: [0, 0, 900, 0, 0], rate_in: zeros, rate_out: zeros, failure_rate: zeros, oldest_ms: zeros };
  const queues = history.queues.map(({ name }) => ({ name, ...columns }));
  return { ...history, from_ms: fromMs, now_ms: nowMs, times, queues };
}

async function openWeek(page, balancer) {
  balancer.edit(/history/, loneStep);
  await open(page, "overview", { span: "week" });
  const chart = card(page, "mail").getByRole("img", { name: /peak 900/ });
  await chart.scrollIntoViewIfNeeded();
  return chart.locator("canvas");
}

scenario("a chart draws a step that has no neighbour", { events }, async (page, site, balancer) => {
  const canvas = await openWeek(page, balancer);
  const [red, , blue, opacity] = await canvas.evaluate((element) => {
    const { x, y } = globalThis.Chart.getChart(element).getDatasetMeta(0).data[2];
    return [...element.getContext("2d").getImageData(x, y, 1, 1).data];
  });
  assert.ok(opacity > 200 && blue > red + 100, `the peak's pixel has red ${red}, blue ${blue}, opacity ${opacity}`);
});

scenario(
  "a week's days have their dates across a clock change",
  { events, timezoneId: "Europe/Berlin" },
  async (page, site, balancer) => {
    const canvas = await openWeek(page, balancer);
    const labels = await canvas.evaluate((element) =>
      globalThis.Chart.getChart(element).scales.x.ticks.map(({ label }) => label),
    );
    assert.ok(labels.length >= 3 && labels.every((label) => label.includes("Oct")), String(labels));
    await counts(page.getByRole("note"), 0);
  },
);

scenario("a young history says where it starts", { events }, async (page) => {
  await shows(page.getByRole("note"), "less than 1 hour", "starts at");
  await open(page, "queue", { name: "mail", span: "week" });
  await shows(page.getByRole("note"), "less than 1 week");
});

scenario(
  "overdue jobs that no host runs are in the waiting list",
  { events, flags: ["--queues", "stock"] },
  async (page, site) => {
    await site.api("jobs", [...jobs(70, (n) => n, { delay: "50ms" }), ...jobs(2, (n) => n, { delay: "1h" })]);
    await eventually(async () => assert.equal((await flowOf(site, "mail")).depth, 70));
    await open(page, "queue", { name: "mail" });
    await shows(figure(page, "Depth"), /^70$/);
    await shows(card(page, "Jobs"), "Waiting 70", "Delayed 2", "1–25 of 70");
  },
);

const bigNumber = JSON.stringify(events).replace('"job":"Probe"', '"when":{"shop_id":1234567890123456789},$&');

scenario("a condition's number is exact", { events: bigNumber }, async (page) => {
  await open(page, "bindings");
  await shows(card(page, "Paid"), "if shop_id is 1234567890123456789");
});

scenario("escaped text is readable, and raw at one click", { events }, async (page, site) => {
  const data = String.raw`{"name":"\u5f20\u4e09","do":"fail"}`;
  await site.api(
    "jobs",
    `[{"job":"Probe","queue":"mail","data":${data}},{"job":"Probe","queue":"mail","delay":"1h","data":${data}}]`,
  );
  const [row] = await site.waitForFailed(1);
  await open(page, "row", { id: row.id });
  await shows(card(page, "Payload"), '"name": "张三"');
  await press(page, "Show raw");
  assert.equal(await card(page, "Payload").locator("pre").textContent(), data);
  await open(page, "queue", { name: "mail", state: "delayed" });
  await shows(rows(page, "Jobs"), "张三");
});

scenario("a cause shows the mix of its codes", { events }, async (page, site) => {
  await fail(site, 12, (n) => `curl error ${n < 9 ? 7 : 28} for order ${1000 + n}`);
  await open(page, "failed");
  await shows(rows(page, "Causes"), "9 ×curl error 7 ", "3 ×curl error 28 ");
});

scenario("a stalled host is named with its cause", { events }, async (page, site, balancer) => {
  balancer.edit(/v1\/hosts/, ([first, ...others]) => [{ ...first, stalled: "the disk is full" }, ...others]);
  const [{ name }] = await site.api("hosts");
  for (const [target, query] of [["queue", { name: "mail" }], ["overview"], ["plugins"]]) {
    await open(page, target, query);
    await shows(main(page), `Host ${name} is stalled: the disk is full`);
  }
  await shows(card(page, name).locator("header"), "Stalled");
});
