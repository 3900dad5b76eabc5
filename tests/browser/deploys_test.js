// Deploys on hosts that are not in step. Each extra host has its own files.
import assert from "node:assert/strict";

import { card, counts, dialog, markup, open, press, rows, scenario, shows, told } from "./browser.js";
import { eventually } from "./processes.js";

const events = { events: { Ping: { listeners: { OnPing: { job: "Probe", queue: "work" } } } }, queues: { work: {} } };
const main = (page) => page.getByRole("main");
const result = (page) => dialog(page).filter({ hasText: "Close" });
const versionsOf = async (site) => (await site.api("plugins")).map(({ version, state }) => `${version} ${state}`);

scenario("a host that missed a file is named, and a rollback leaves it alone", { events }, async (page, site) => {
  site.install("2.6");
  await site.api("reload", {});
  const behind = await site.addHost("behind");
  site.install("2.7");
  await open(page, "plugins");

  await press(page, "Reload…");
  await page.getByLabel("Reason").fill(markup);
  await press(dialog(page), "Reload");
  await shows(result(page), "Not all hosts are in step", `${behind.name} differs`, "should be at 2.7");
  await press(dialog(page), "Close");
  await shows(rows(page, "probe").filter({ hasText: "out of step" }), "2.6", behind.name);
  await shows(card(page, behind.name), "Differs");
  await shows(card(page, "Last change"), "admin", markup, "to 2.7");

  await press(page, "Roll back");
  await shows(dialog(page), "goes back to 2.6", "No host loads 2.7");
  await press(dialog(page), "Roll back");
  await told(page, "Rolled back.");
  assert.deepEqual(new Set(await versionsOf(site)), new Set(["2.6 active"]));
  await press(dialog(page), "Close");

  await shows(card(page, "probe"), /2\.7 \(\w+\) was rolled back/);
  await press(page, "Allow again");
  await press(dialog(page), "Allow");
  await told(page, "Allowed 2.7");
  assert.deepEqual(await site.api("bans"), []);
});

scenario("a dialog acts on the build that it named, or not at all", { events }, async (page, site) => {
  for (const [verb, named, shipped] of [
    ["Promote", "3.1", "3.2"],
    ["Roll back", "3.3", "3.4"],
  ]) {
    site.install(named);
    await site.api("reload", { canary: 10 });
    await open(page, "plugins", { verb });
    await shows(card(page, "probe"), named);
    await press(page, verb);
    await shows(dialog(page), named);
    site.install(shipped);
    await site.api("reload", { canary: 10 });

    await press(dialog(page), verb);

    await told(page, `is ${shipped}`);
    assert.ok((await versionsOf(site)).includes(`${shipped} canary`));
  }
});

scenario("a host that is frozen is silent, spoils a reload, and is then gone", { events }, async (page, site) => {
  const frozen = await site.addHost("frozen", { lease: "10s" });
  await open(page, "plugins");
  frozen.kill("SIGSTOP");
  await press(page, "Reload…");
  await press(dialog(page), "Reload");

  await shows(card(page, frozen.name), "Silent", "last seen");
  await shows(result(page), `${frozen.name} did not answer`);
  await shows(card(page, frozen.name), "Gone", "last seen");
  frozen.kill("SIGKILL");
});

scenario("bindings that differ are named on their page, and refusals come first", { events }, async (page, site) => {
  const behind = await site.addHost("behind");
  const many = Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`Event${n}`, {}]));
  site.write("etc/events.json", JSON.stringify({ ...events, events: { ...events.events, ...many } }));
  site.write("behind/events.json", "{");
  await open(page, "bindings");

  await press(page, "Reload…");
  await press(dialog(page), "Reload");

  await shows(result(page).locator("li").first(), "Refused", "events.json");
  assert.equal(await result(page).evaluate((element) => element.scrollTop), 0);
  await press(dialog(page), "Close");
  await shows(main(page), `Host ${behind.name} differs`, "All hosts route by revision", "by admin");
});

scenario("canaries that were rolled back stay on their plugins after a restart", { events }, async (page, site) => {
  site.install("1.0.0", "spare");
  await site.api("reload", {});
  for (const plugin of ["probe", "spare"]) site.install("2.0", plugin);
  await site.api("reload", { canary: 100 });
  await eventually(async () => {
    await site.api(
      "jobs",
      ["Probe", "Spare"].map((job) => ({ job, queue: "work", data: { only_on: "2.0", do: "abort" } })),
    );
    assert.equal((await site.api("bans")).length, 2);
  });

  await site.restartHosts();
  await open(page, "plugins");

  for (const plugin of ["probe", "spare"]) await shows(card(page, plugin), "2.0 (", "was rolled back", "it crashed");
  await counts(page.getByRole("button", { name: "Allow again" }), 2);
});
