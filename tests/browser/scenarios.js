// node scenarios.js chromium|firefox FILE... runs that browser's scenarios of all the files, so that it starts once.
import { gather } from "./browser.js";

const [browser, ...files] = process.argv.slice(2);
await gather(browser, files);
