// The tests' child processes, and waiting.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

export const patienceMs = 60_000;

// Tries `check` until it does not throw, and returns its result.
export async function eventually(check) {
  const deadline = Date.now() + patienceMs;
  // Most waits are short, and in a long one each try takes CPU from what is waited for.
  for (let pauseMs = 10; ; pauseMs = Math.min(1.5 * pauseMs, 250)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(pauseMs);
  }
}

// Its `log` is what it has written to stderr. The kernel kills it should the test die.
export function start(program, words, options) {
  const child = spawn("setpriv", ["--pdeathsig", "KILL", program, ...words], {
    stdio: ["ignore", "ignore", "pipe"],
    ...options,
  });
  child.log = "";
  child.stderr.setEncoding("utf8").on("data", (text) => (child.log += text));
  return child;
}

export async function waitForLog(child, text) {
  await eventually(() => {
    if (!child.log.includes(text) && child.exitCode === null) throw new Error(`no ${text} in: ${child.log}`);
  });
  if (child.exitCode !== null) throw new Error(`${child.spawnargs[3]} has exited: ${child.log}`);
}

export async function end(child, signal = "SIGTERM") {
  child?.kill("SIGCONT");
  if (child?.kill(signal)) await once(child, "exit");
}
