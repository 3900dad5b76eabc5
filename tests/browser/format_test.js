// The dashboard's formats, which need no browser.
import assert from "node:assert/strict";
import { test } from "node:test";

import { ago, duration, indented, percent, rate, unescaped } from "../../runner/dashboard/src/format.js";
import { timeLabel, timeTicks } from "../../runner/dashboard/src/time_axis.js";

test("figures are short, and round without lying", () => {
  const durations = [0, 0.0421, 12.34, 999.6, 1540, 59_600, 61_000, 3_599_700, 7_260_000, 90_000_000];
  assert.deepEqual(durations.map(duration), [
    "0s",
    "0.04ms",
    "12.3ms",
    "1s",
    "1.5s",
    "1m",
    "1m 1s",
    "1h",
    "2h 1m",
    "1d 1h",
  ]);
  assert.deepEqual([0, 0.004, 0.25, 12.345, 123_456].map(rate), ["0/s", "<0.01/s", "0.25/s", "12.3/s", "123K/s"]);
  assert.deepEqual([0, 0.0001, 0.0234, 1].map(percent), ["0%", "<0.1%", "2.3%", "100%"]);
  assert.deepEqual(
    [10_000, 7000, 70_000].map((time) => ago(time, 10_000)),
    ["just now", "3s ago", "in 1m"],
  );
});

test("indenting changes only the space between tokens", () => {
  assert.equal(
    indented('{"b":[1.10,{}],"a" : "x, [y]: \\"z\\\\"}'),
    '{\n  "b": [\n    1.10,\n    {}\n  ],\n  "a": "x, [y]: \\"z\\\\"\n}',
  );
  assert.equal(indented('{"cut": [1,'), '{"cut": [1,');

  let seed = 1;
  const pick = (choices) => choices[(seed = (seed * 48_271) % 2_147_483_647) % choices.length];
  const text = () => Array.from({ length: 4 }, () => pick([...'"\\{}[],: \n订'])).join("");
  const many = (make) => Array.from({ length: pick([0, 1, 3]) }, make);
  const value = (depth) =>
    pick([
      text,
      () => -1.5e-9,
      () => null,
      ...(depth === 0
        ? []
        : [() => many(() => value(depth - 1)), () => Object.fromEntries(many(() => [text(), value(depth - 1)]))]),
    ])();
  for (let round = 0; round < 500; ++round) {
    const data = [value(4)];
    assert.equal(indented(JSON.stringify(data, null, pick([0, 1, "\t"]))), JSON.stringify(data, null, 2));
  }
});

test("escapes are spelled out only where that keeps the JSON the same, and hides nothing", () => {
  assert.equal(unescaped(String.raw`"\u5f20\u4E09 \ud83d\ude00 a\/b"`), '"张三 😀 a/b"');
  const kept = String.raw`"\\u5f20 \u0022 \u005c \n \u202e \u200b \u00a0 \ud83d \U5F20 \u5f2`;
  assert.equal(unescaped(kept), kept);

  let seed = 1;
  const pieces = ["\\\\", "\\/", '\\"', "u5f20", "\\u5f20", "\\u005c", "\\u0022", "\\ud83d", "\\ude00", "\\u2028", "/"];
  const piece = () => pieces[(seed = (seed * 48_271) % 2_147_483_647) % pieces.length];
  for (let round = 0; round < 2000; ++round) {
    const json = `"${Array.from({ length: 5 }, piece).join("")}"`;
    assert.equal(JSON.parse(unescaped(json)), JSON.parse(json), json);
  }
});

test("a time axis has round local labels across a clock change", () => {
  const hourMs = 3_600_000;
  const labels = (zone, end, hours, most) => {
    process.env.TZ = zone;
    return timeTicks(Date.parse(end) - hours * hourMs, Date.parse(end), most).map(timeLabel);
  };
  const days = (list) => list.map((label) => (label.includes(":") ? label : Number(/\d+/.exec(label))));
  assert.deepEqual(days(labels("Europe/Berlin", "2026-10-28T12:00Z", 168, 8)), [22, 23, 24, 25, 26, 27, 28]);
  // Its 6 September has no midnight.
  assert.deepEqual(days(labels("America/Santiago", "2026-09-09T12:00Z", 168, 8)), [3, 4, 5, 6, 7, 8, 9]);
  assert.deepEqual(days(labels("Europe/Berlin", "2026-03-29T11:00Z", 24, 4)), ["12:00", "18:00", 29, "06:00", "12:00"]);
  assert.deepEqual(labels("Europe/Berlin", "2026-10-25T01:30Z", 1, 4), ["02:30", "02:45", "02:00", "02:15", "02:30"]);
  assert.deepEqual(labels("Asia/Kathmandu", "2026-01-01T06:00Z", 3, 3), ["09:00", "10:00", "11:00"]);
});
