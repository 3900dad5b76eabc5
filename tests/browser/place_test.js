// The user keeps their place.
import assert from "node:assert/strict";

import {
  back,
  card,
  confirm,
  counts,
  dialog,
  follow,
  hashOf,
  link,
  open,
  press,
  reread,
  rows,
  scenario,
  settled,
  shows,
  told,
} from "./browser.js";
import { events, fail, failing, jobs } from "./shop.js";

const main = (page) => page.getByRole("main");
const topOf = async (locator) => Math.round((await locator.boundingBox()).y);
const focusedText = (page) => page.evaluate(() => globalThis.document.activeElement.textContent);
// Letters, since numbers would not make causes differ.
const word = (n) => String(n).replace(/\d/g, (digit) => "ghijklmnop"[digit]);

async function startsOnScreen(page, name) {
  const top = await topOf(card(page, name));
  assert.ok(top >= 0 && top < page.viewportSize().height / 2, `${name} starts at ${top}`);
}

scenario("Back and a reload bring back the scroll, the ticks and the focus", { events }, async (page, site) => {
  await fail(site, 30, (n) => `order ${n} is lost`);
  await open(page, "failed", { queue: "mail" });
  const row = rows(page, "Jobs").nth(22);
  await row.getByRole("checkbox").check();
  const error = row.getByRole("link");
  const text = await error.textContent();
  const top = await topOf(row);

  await follow(error);
  assert.equal(await page.evaluate(() => globalThis.scrollY), 0);
  await fail(site, 3, (n) => `order ${n + 100} is lost`);
  for (const comeBack of [() => back(page), () => page.reload()]) {
    await comeBack();
    await settled(page, "#/failed?queue=mail");
    assert.equal(await topOf(row), top);
    assert.equal(await error.textContent(), text);
    assert.equal(await focusedText(page), text);
    assert.ok(await row.getByRole("checkbox").isChecked());
  }

  // A new visit to the same address starts afresh.
  await open(page, "plugins");
  await open(page, "failed", { queue: "mail" });
  await shows(card(page, "Jobs"), "Retry all 33");
});

scenario("Older and Next lead to the top of their list", { events }, async (page, site) => {
  await fail(site, 55, "no stock");
  await open(page, "failed");
  await follow(link(page, "Older"));
  await startsOnScreen(page, "Jobs");

  await site.api("queues/mail/pause", {});
  await site.api(
    "jobs",
    jobs(55, (n) => n),
  );
  await open(page, "queue", { name: "mail" });
  await follow(link(page, "Next"));
  await shows(card(page, "Jobs"), "26–50 of 55");
  await startsOnScreen(page, "Jobs");
});

scenario(
  "an action on a job leads back to its list, unless the user has left",
  { events },
  async (page, site, balancer) => {
    await fail(site, 3, "no stock");
    await open(page, "failed", { error: "stock" });
    await follow(link(card(page, "Jobs"), "no stock").first());
    await confirm(page, "Forget", "Forget");
    await shows(card(page, "Jobs"), "Retry all 2");
    assert.equal(await hashOf(page), "#/failed?error=stock");

    await follow(link(card(page, "Jobs"), "no stock").first());
    site.openGate("cured");
    const hold = balancer.hold(/POST/);
    await confirm(page, "Retry", "Retry");
    await hold.reached;
    await follow(link(page, "Plugins"));
    hold.release();
    await told(page, "Retried 1 job.");
    await settled(page, "#/plugins");
    await shows(main(page), "Plugins and hosts");

    // A job that a colleague forgets stays readable.
    const [row] = await site.waitForFailed(1);
    await open(page, "row", { id: row.id });
    await site.api("failed/forget", { all: true });
    await reread(page);
    await shows(main(page), "may have been retried or forgotten", "no stock");
    await counts(page.getByRole("button", { name: /Retry|Forget/ }), 0);
  },
);

scenario("an open payload stays while its queue drains", { events }, async (page, site) => {
  await site.api("queues/mail/pause", {});
  await site.api(
    "jobs",
    jobs(3, (n) => ({ order: n })),
  );
  await open(page, "queue", { name: "mail" });
  await rows(page, "Jobs").nth(1).locator("summary").click();
  await site.api("queues/mail/resume", {});
  await site.waitForQueue("mail", { done: 3 });
  await reread(page);
  await link(page, "Waiting 0").waitFor();
  assert.deepEqual(await page.locator("details[open] pre").allTextContents(), ['{\n  "order": 1\n}']);
  await shows(rows(page, "Jobs").nth(1), "Moved on");
  await page.locator("details[open] summary").click();
  await shows(card(page, "Jobs"), "No waiting jobs");
});

scenario("the keyboard's focus outlives an action", { events }, async (page, site) => {
  await open(page, "queue", { name: "mail" });
  await page.getByRole("button", { name: "Pause" }).press("Enter");
  await page.getByRole("button", { name: "Resume" }).waitFor();
  assert.equal(await focusedText(page), "Resume");

  await fail(site, 2, "no stock", { queue: "stock" });
  await open(page, "failed");
  await rows(page, "Jobs").first().getByRole("checkbox").press("Space");
  for (const [button, focused] of [
    ["Forget 1 selected", "button"],
    ["Forget", "main"],
  ]) {
    await main(page).getByRole("button", { name: button, exact: true }).click({ trial: true });
    await main(page).getByRole("button", { name: button, exact: true }).press("Enter");
    await dialog(page).getByRole("button", { name: "Forget" }).press("Enter");
    await counts(page.getByRole("button", { name: button, exact: true }), 0);
    await counts(page.locator(`${focused}:focus`), 1);
  }
});

scenario("the Error filter finds what a reader would", { events }, async (page, site) => {
  await fail(site, 2, (n) => `Timeout for order ${n}`);
  await fail(site, 1, "no stock");
  await open(page, "failed");
  for (const text of ["timeout", await rows(page, "Causes").first().getByRole("link").textContent()]) {
    await page.getByLabel("Error").fill(text);
    await press(page, "Filter");
    await settled(page, `#/failed?${new URLSearchParams({ error: text })}`);
    assert.equal(await rows(page, "Jobs").count(), 2, text);
  }
});

scenario("typed text goes with the address that it was typed at", { events }, async (page, site) => {
  await fail(site, 1, "no stock");
  await open(page, "failed", { queue: "mail" });
  const fields = [page.getByLabel("Error"), page.getByLabel("Job", { exact: true }), page.getByRole("searchbox")];
  for (const field of fields) await field.fill("half a thought");
  await follow(link(page, "Clear"));
  for (const field of fields) assert.equal(await field.inputValue(), "");
});

scenario("every cause can be reached", { events }, async (page, site) => {
  await fail(site, 105, (n) => `fault ${word(n)}`);
  await open(page, "failed");
  await follow(link(page, "Show more"));
  const seen = new Set();
  for (;;) {
    for (const text of await rows(page, "Causes").getByRole("link").allTextContents()) seen.add(text);
    const next = link(card(page, "Causes"), "Next");
    if ((await next.count()) === 0) break;
    await follow(next);
  }
  assert.equal(seen.size, 105);
});

scenario("a notice names no flag of a command, and covers nothing for good", { events }, async (page, site) => {
  await site.api("jobs", { job: "Bulk", queue: "stock", data: failing("no stock") });
  await site.waitForFailed(2);
  await open(page, "failed");
  await confirm(page, "Retry", "Retry");
  await told(page, "Skipped 1");
  assert.doesNotMatch(await page.locator("#notices").textContent(), /--/);
  await told(page, "tick the box");

  await page.evaluate(() => globalThis.scrollBy(0, 10_000));
  const list = await card(page, "Jobs").boundingBox();
  assert.ok(list.y + list.height <= (await page.locator("#notices").boundingBox()).y);
});

scenario("a wrong address is explained, and is no outage", { events }, async (page, site) => {
  await fail(site, 1, "no stock");
  for (const [name, query, text] of [
    ["queue", { name: "mial" }, '"mail"'],
    ["queue", { name: "mail", state: "odd", span: "odd", offset: "-1" }, "No waiting jobs"],
    ["row", { id: 999 }, "no failed row 999"],
    ["failed", { since: "odd", before: "odd" }, "takes a duration"],
    ["failed", { queue: "mial" }, '"mail"'],
  ]) {
    await open(page, name, query);
    await shows(main(page), text);
    assert.equal(await page.getByRole("status").textContent(), "Live");
  }
  await page.getByLabel("Queue", { exact: true }).selectOption("mail");
  await counts(rows(page, "Jobs"), 1);
});

const manyEvents = {
  ...events,
  events: {
    ...events.events,
    ...Object.fromEntries(
      Array.from({ length: 18 }, (_, n) => [
        `Event${n}`,
        { listeners: { One: { job: "Probe", queue: "mail" }, Two: { job: "Tally", queue: "mail" } } },
      ]),
    ),
  },
};

scenario(
  "the bindings are filtered and reloaded, and show on_failure jobs",
  { events: manyEvents },
  async (page, site) => {
    await open(page, "bindings");
    const viewport = page.viewportSize();
    await page.setViewportSize({ width: 390, height: 740 });
    const height = await page.locator("html").evaluate((root) => root.scrollHeight);
    assert.ok(height < 2500, `${height} px`);
    await follow(link(page, "Event7"));
    await card(page, "Event7").getByRole("listitem", { name: "Two" }).waitFor();
    await page.setViewportSize(viewport);

    await page.getByLabel("Name").fill("STOCK");
    await press(page, "Filter");
    await shows(card(page, "Ordered"), "On failure: Probe, in stock");
    await shows(card(page, "On failure"), "When Bulk fails for good", "stock");
    await counts(page.getByRole("region"), 2);

    site.write("etc/events.json", JSON.stringify({ ...events, events: { Restocked: events.events.Paid } }));
    await confirm(page, "Reload…", "Reload");
    await press(dialog(page), "Close");
    await card(page, "Restocked").waitFor();
  },
);
