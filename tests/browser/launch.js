// Starts Debian's browsers with as little around the page as they allow, and hands out pages.
import { execFileSync } from "node:child_process";

import playwright from "playwright-core";

import { patienceMs } from "./processes.js";

// The first of them that is installed.
function programOf(...names) {
  const script = names.map((name) => `command -v ${name}`).join(" || ");
  return execFileSync("sh", ["-c", script], { encoding: "utf8" }).trim();
}

// The headless shell is the same engine without the browser's own interface, which costs more than the dashboard.
const launchChromium = () =>
  playwright.chromium.launch({
    executablePath: process.env.CHROMIUM ?? programOf("chromium-headless-shell", "chromium"),
    args: ["--disable-gpu", "--disable-quic"],
  });

// Playwright's `firefox` needs a patched build. This one drives Debian's, over WebDriver BiDi.
const launchFirefox = () =>
  playwright._bidiFirefox.launch({
    executablePath: process.env.FIREFOX ?? programOf("firefox-esr"),
    firefoxUserPrefs: {
      // One process for all pages, and no spare ones.
      "fission.autostart": false,
      "dom.ipc.processCount": 1,
      "dom.ipc.keepProcessesAlive.web": 1,
      "dom.ipc.processPrelaunch.enabled": false,
      "browser.newtab.preload": false,
      // Each frame is drawn in software, the window's own spinners included.
      "ui.prefersReducedMotion": 1,
      "ui.caretBlinkTime": 0,
      // Work for each request or call that no test needs.
      "extensions.webcompat.enable_interventions": false,
      "extensions.webcompat.enable_shims": false,
      "javascript.options.asyncstack": false,
      "places.history.enabled": false,
      "browser.cache.disk.enable": false,
    },
  });

export class Browser {
  #browser;
  #keepsPage;
  #kept;

  static async launch(name) {
    const self = new Browser();
    self.#browser = await (name === "firefox" ? launchFirefox() : launchChromium());
    // There each page is a whole window, which takes more CPU than most scenarios.
    self.#keepsPage = name === "firefox";
    return self;
  }

  close() {
    return this.#browser.close();
  }

  // Runs `use(page)` on a blank page. A kept page keeps its storage, so `use` must go to an origin of its own.
  async withPage(viewport, contextOptions, use) {
    const keep = this.#keepsPage && Object.keys(contextOptions).length === 0;
    const page = (keep && this.#kept) || (await this.#newPage({ viewport, ...contextOptions }));
    if (keep) this.#kept = undefined;
    try {
      if (keep) await page.setViewportSize(viewport);
      await use(page);
      // A second tab may have taken the focus.
      if (keep && page.context().pages().length === 1) {
        page.removeAllListeners();
        await page.goto("about:blank");
        this.#kept = page;
      }
    } finally {
      if (page !== this.#kept) await page.context().close();
    }
  }

  async #newPage(options) {
    const context = await this.#browser.newContext(options);
    context.setDefaultTimeout(patienceMs);
    return context.newPage();
  }
}
