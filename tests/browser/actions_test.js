// An action does what was shown, and nothing else.
import assert from "node:assert/strict";

import {
  back,
  card,
  clickAt,
  confirm,
  counts,
  dialog,
  figure,
  follow,
  link,
  open,
  press,
  reread,
  rows,
  scenario,
  search,
  shows,
  signIn,
  told,
} from "./browser.js";
import { tokens } from "./installation.js";
import { events, fail, failing } from "./shop.js";

const button = (page, name) => page.getByRole("button", { name });

scenario("a list that is being replaced cannot be acted on", { events }, async (page, site, balancer) => {
  await fail(site, 20, "no stock");
  await fail(site, 10, "no phone number");
  await open(page, "failed");

  const hold = balancer.hold(/cause=/);
  await link(card(page, "Causes"), "no phone number").click();
  await hold.reached;
  await clickAt(button(page, "Forget all 30"));
  assert.equal(await dialog(page).count(), 0);
  hold.release();

  await press(page, "Forget all 10");
  await shows(dialog(page), "Forget 10 jobs?");
  await shows(figure(dialog(page), "Cause"), "no phone number");
  await shows(figure(dialog(page), "Queue"), "mail");
  await fail(site, 1, "no phone number");
  await reread(page);
  await shows(card(page, "Jobs"), "Forget all 11");
  await press(dialog(page), "Forget");
  await told(page, "Forgot 10 jobs.");
  await site.waitForFailed(21);

  await open(page, "failed");
  await press(page, "Retry all 21");
  await shows(dialog(page), "No filter is set");
  await site.api("failed/forget", { error: "no phone number" });
  site.openGate("cured");
  await press(dialog(page), "Retry");
  await told(page, "Retried 20 jobs. 1 had gone already.");
});

scenario("filters combine, even while one of them loads", { events }, async (page, site, balancer) => {
  await fail(site, 3, "no stock");
  await fail(site, 2, "no phone number");
  await open(page, "failed");
  await follow(link(card(page, "Causes"), "no phone number"));
  await page.getByLabel("Within").selectOption("1h");
  await page.locator("main:not([aria-busy])").waitFor();
  await page.getByLabel("Queue", { exact: true }).selectOption("mail");
  await page.locator("main:not([aria-busy])").waitFor();
  assert.equal(await button(page, /^Retry/).textContent(), "Retry all 2");

  await follow(link(page, "Clear"));
  const hold = balancer.hold(/cause=/);
  await link(card(page, "Causes"), "no stock").click();
  await page.getByLabel("Within").selectOption("24h");
  hold.release();
  await press(page, "Retry all 3");
  await shows(dialog(page), "no stock", "Failed since");
});

scenario("a dialog closes with its page, and with its user", { events }, async (page, site, balancer) => {
  await fail(site, 2, "no stock");
  await open(page, "failed");
  await press(page, "Forget all 2");
  await dialog(page).waitFor();
  await back(page);
  await shows(page.locator("main h1"), "Overview");
  assert.equal(await dialog(page).count(), 0);

  // Nor does a report that comes late open over another page.
  await open(page, "plugins");
  const hold = balancer.hold(/POST/);
  await confirm(page, "Reload…", "Reload");
  await hold.reached;
  await open(page, "failed");
  hold.release();
  await told(page, "Reloaded.");
  assert.equal(await dialog(page).count(), 0);

  await press(page, "Forget all 2");
  await page.locator("button", { hasText: "Sign out" }).dispatchEvent("click");
  await page.getByLabel("Token").waitFor();
  await counts(page.locator("dialog, #notices > *"), 0);
  await site.waitForFailed(2);
});

scenario("a double click pauses, and confirms nothing", { events }, async (page, site, balancer) => {
  // The second click comes once the first has had its whole effect.
  const secondClick = (locator) =>
    locator.evaluate((element) =>
      element.dispatchEvent(new globalThis.MouseEvent("click", { detail: 2, bubbles: true, cancelable: true })),
    );
  await open(page, "queue", { name: "mail" });
  await press(page, "Pause");
  await button(page, "Resume").click({ trial: true });
  await secondClick(button(page, "Resume"));
  assert.doesNotMatch(await page.locator("#notices").textContent(), /Resum/);
  await press(page, "Scale…");
  await secondClick(button(dialog(page), "Scale"));
  assert.equal(await dialog(page).count(), 1);
  await press(dialog(page), "Cancel");
  await site.waitForQueue("mail", { paused: true });
  assert.deepEqual(
    balancer.requests.filter((line) => line.startsWith("POST")),
    ["POST /v1/queues/mail/pause"],
  );
});

scenario("what is typed into Scale replaces the old value", { events }, async (page, site) => {
  const hosts = site.hosts.length;
  await site.api("queues/mail/scale", { workers: 8 });
  await site.waitForQueue("mail", { workers: 8 * hosts });
  await open(page, "queue", { name: "mail" });
  await press(page, "Scale…");
  await page.keyboard.type("16");
  const field = page.getByLabel("Workers on each host");
  assert.equal(await field.inputValue(), "16");
  await shows(dialog(page), `${8 * hosts} workers in all, on ${hosts} host`, "From 1 to 1000, or auto");
  await page.keyboard.press("Enter");
  await site.waitForQueue("mail", { scaled_to: 16 });

  // The field takes what the host takes.
  await press(page, "Scale…");
  for (const [text, valid] of Object.entries({ 0: false, 1: true, 1001: false, 1.5: false, many: false, auto: true })) {
    await field.fill(text);
    assert.equal(await field.evaluate((input) => input.validity.valid), valid, text);
    const answer = await site.request("POST", "/v1/queues/stock/scale", { body: { workers: Number(text) || text } });
    assert.equal(answer.ok, valid, await answer.text());
  }
  await press(dialog(page), "Scale");
  await site.waitForQueue("mail", { scaled_to: null });
});

scenario("a search opens the row that it showed, and not its dead letter", { events }, async (page, site) => {
  await site.api("events", { event: "Ordered", id: 1042, trace_id: "t-1", data: failing("no stock") });
  const row = (await site.waitForFailed(2)).find((each) => !each.dead_letter);
  await search(page, "t-1");
  await follow(link(page, "Open the failed job").first());
  assert.equal(await page.getByRole("heading", { level: 1 }).textContent(), `Failed job ${row.id}Compensated`);
});

scenario("a dead letter names its job, and warns once that has run again", { events }, async (page, site) => {
  await site.api("jobs", { job: "Bulk", queue: "stock", data: failing("no stock") });
  const failed = await site.waitForFailed(2);
  const letter = failed.find((row) => row.dead_letter);
  await open(page, "row", { id: letter.id });
  await shows(page.getByRole("main"), "It undoes Bulk", "has not run since");
  await follow(link(page, /^Bulk /));
  await shows(page.getByRole("heading", { level: 1 }), "Compensated");

  site.openGate("cured");
  await press(page, "Retry");
  await page.getByLabel("Include compensated").check();
  await press(dialog(page), "Retry");
  await site.waitForQueue("stock", { done: 1 });
  await shows(page.getByRole("main"), "Dead letter", "would undo its work");
  await press(page, "Retry");
  await shows(dialog(page), "would undo its work");
  await press(dialog(page), "Retry");
  await told(page, /Retried 0 dead letters. Skipped 1/);

  await open(page, "failed", { dead: true });
  await counts(rows(page, "Jobs"), 1);
  await press(page, "Retry");
  await page.getByLabel("Include dead letters").check();
  await press(dialog(page), "Retry");
  await site.waitForQueue("stock", { done: 2 });
});

scenario("all tabs follow a sign-in and a sign-out", { events }, async (page, site, balancer) => {
  await open(page, "queue", { name: "mail" });
  const other = await page.context().newPage();
  await other.goto(balancer.url);

  await signIn(other, "wrong");
  await shows(other.getByRole("alert"), "token is wrong");
  await page.bringToFront();
  await press(page, "Scale…");
  await other.bringToFront();
  await signIn(other, tokens.viewer);
  await shows(page.locator("header.bar"), "Read-only");
  await shows(page.locator("main h1"), "mail");
  await counts(page.locator("dialog, main button"), 0);

  await press(other, "Sign out");
  await page.getByLabel("Token").waitFor();
  await signIn(other, tokens.admin);
  await button(page, "Pause").waitFor();

  // So does a tab that shows something else meanwhile.
  await page.goto(`${balancer.url}/dashboard/icon.svg`);
  await press(other, "Sign out");
  await other.getByLabel("Token").waitFor();
  await page.goto(balancer.url);
  await page.getByLabel("Token").waitFor();
});
