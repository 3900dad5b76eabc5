// A search tells what became of an event.
import assert from "node:assert/strict";

import { card, counts, follow, link, rows, scenario, search, shows } from "./browser.js";
import { events, fail, failing } from "./shop.js";

const main = (page) => page.getByRole("main");

scenario("a moved job is found in its new queue", { events }, async (page, site) => {
  for (const queue of ["mail", "stock"]) await site.api(`queues/${queue}/pause`, {});
  await site.api("events", { event: "Paid", id: 1, data: {} });
  await site.api("queues/mail/move", { to: "stock" });
  await site.api("queues/mail/resume", {});
  await search(page, "1");
  assert.equal(await card(page, "Paid 1").locator("[data-label=Queue]").textContent(), "stock");
  await shows(card(page, "Paid 1"), "Its queue is paused");
});

const emitting = {
  ...events,
  events: { ...events.events, Shipped: { listeners: { Count: { job: "Bulk", queue: "stock" } } } },
  jobs: { Bulk: { batch: { size: 1, wait: "1ms" }, settings: { script: { do: "fail", reason: "no carrier" } } } },
};

scenario("the failure that an event caused is found by its id", { events: emitting }, async (page, site) => {
  await site.api("events", { event: "Paid", id: 1, data: { emit: "Shipped" } });
  await site.waitForFailed(1);
  await search(page, "1");
  await shows(card(page, "Paid 1"), "Done");
  await shows(main(page), "emitted further events");
  await shows(rows(page, "Failed jobs"), "no carrier", "Shipped");
});

scenario("all rows of a trace are counted, and can be reached", { events }, async (page, site) => {
  await fail(site, 80, "no stock", { trace_id: "t-1" });
  await search(page, "t-1");
  await shows(card(page, "Failed jobs"), "80 in all");
  const first = await rows(page, "Failed jobs").count();
  await follow(link(page, "Older"));
  await counts(rows(page, "Failed jobs"), 80 - first);
});

scenario("a delayed job has its due time", { events }, async (page, site) => {
  await site.api("events", { event: "Paid", id: 1, delay: "2h", data: {} });
  await search(page, "1");
  await shows(card(page, "Paid 1"), "Delayed", /Is due in (2h|1h 5\dm)/);
});

scenario("a forgotten job is not shown as failed", { events }, async (page, site) => {
  await site.api("events", { event: "Paid", id: 1, data: failing("no stock") });
  await site.waitForFailed(1);
  await site.api("failed/forget", { all: true });
  await search(page, "1");
  await shows(card(page, "Paid 1").locator("[data-label=State]"), "Forgotten");
  await counts(link(page, "Open the failed job"), 0);
});

scenario("failed jobs are found while Redis is down", { events }, async (page, site) => {
  await site.api("events", { event: "Paid", id: 1, data: failing("no stock") });
  await site.waitForFailed(1);
  await site.stopRedis();
  await search(page, "1");
  await shows(main(page), "Only failed jobs could be searched", "Redis");
  await shows(rows(page, "Failed jobs"), "no stock");
});
