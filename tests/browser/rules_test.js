// Keys, breakers and cancelling.
import assert from "node:assert/strict";

import { card, dialog, markup, open, press, rows, scenario, shows, told } from "./browser.js";

const eventsWith = (rules) => ({
  events: { Ping: { listeners: { OnPing: { job: "Probe", queue: "work" } } } },
  queues: { work: { workers: 1, ...rules } },
});

scenario(
  "a blocked key explains its jobs, which can be cancelled or cleared",
  { events: eventsWith({ key: "{k}", ordered: "strict" }) },
  async (page, site) => {
    const ping = (id, data) => ({ event: "Ping", id, data: { k: markup, ...data } });
    await site.api("events", [ping(1, { do: "fail" }), ping(2), ping(3)]);
    await site.waitForFailed(1);

    await open(page, "search", { id: "2" });
    await shows(card(page, "Ping 2"), `A failed job blocks key ${markup}`);
    await press(page, "Cancel…");
    await press(dialog(page), "Cancel the job");
    await told(page, "Cancelled OnPing.");
    await shows(card(page, "Ping 2"), "Discarded");

    await open(page, "queue", { name: "work" });
    await shows(page.getByRole("heading", { level: 1 }), "1 blocked key");
    await shows(rows(page, "Keys"), markup, "Blocked");
    await press(page, "Clear…");
    await press(dialog(page), "Clear");
    await told(page, "Cleared 1 job");
    assert.deepEqual(await site.api("queues/work/keys"), []);
  },
);

scenario(
  "an open breaker is shown, and can be closed",
  { events: eventsWith({ breaker: { failures: 1, pause: "1h" } }) },
  async (page, site) => {
    await site.api("events", { event: "Ping", data: { do: "retry", delay_ms: 3_600_000 } });
    await open(page, "queue", { name: "work" });
    await shows(page.getByRole("main"), "The breaker is open");

    await press(page, "Close the breaker");

    await told(page, "Closed the breaker of work.");
    assert.equal((await site.api("queues"))[0].breaker, "closed");
  },
);
