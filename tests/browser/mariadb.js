// A MariaDB on a socket of its own, unsynced and with no system tables, so that it starts at once.
import { execFile } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { promisify } from "node:util";

import { end, start, waitForLog } from "./processes.js";

const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` };
const run = (program, words) => promisify(execFile)(program, words, { env });

export class MariaDb {
  #folder = fs.mkdtempSync(path.join(os.tmpdir(), "jobdock-mariadb-"));
  #socket = path.join(this.#folder, "socket");
  #server;
  #databases = 0;

  static async start() {
    const self = new MariaDb();
    const options = [
      "--no-defaults",
      `--datadir=${self.#folder}/data`,
      `--tmpdir=${self.#folder}`,
      "--skip-grant-tables",
      "--debug-no-sync",
      "--innodb-flush-method=nosync",
      "--innodb-flush-log-at-trx-commit=0",
      "--innodb-log-file-size=16M",
    ];
    fs.mkdirSync(`${self.#folder}/data`);
    const user = `--user=${os.userInfo().username}`;
    self.#server = start("mariadbd", [...options, user, "--skip-networking", `--socket=${self.#socket}`], { env });
    await waitForLog(self.#server, "ready for connections");
    return self;
  }

  // Returns its URL.
  async createDatabase() {
    const name = `shop${++this.#databases}`;
    await run("mariadb", ["--no-defaults", `--socket=${this.#socket}`, "--user=root", "-e", `CREATE DATABASE ${name}`]);
    return `mysql://root@localhost/${name}?socket=${this.#socket}`;
  }

  async remove() {
    await end(this.#server, "SIGKILL");
    fs.rmSync(this.#folder, { recursive: true });
  }
}
