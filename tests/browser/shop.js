// Bindings and jobs that several tests share.
export const events = {
  events: {
    Paid: { listeners: { Notify: { job: "Probe", queue: "mail" } } },
    Ordered: { listeners: { Reserve: { job: "Bulk", queue: "stock" } } },
  },
  queues: { mail: { workers: 1 }, stock: { workers: 1 } },
  jobs: { Bulk: { batch: { size: 1, wait: "1ms" }, on_failure: { job: "Probe", queue: "stock" } } },
};

export const failing = (reason) => ({ do: "fail", until: "cured", reason });

export const jobs = (count, data, more = {}) =>
  Array.from({ length: count }, (_, n) => ({ job: "Probe", queue: "mail", data: data(n), ...more }));

// Adds `count` failed rows, and returns all rows, newest first.
export async function fail(site, count, reason, more = {}) {
  const before = (await site.api("failed?limit=1000")).length;
  const data = (n) => failing(typeof reason === "string" ? reason : reason(n));
  await site.api("jobs", jobs(count, data, more));
  return site.waitForFailed(before + count);
}
