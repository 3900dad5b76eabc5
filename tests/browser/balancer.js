// Stands between the browser and the hosts, which it asks in turn. It can make the API's answers late.
import { once } from "node:events";
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const usedPorts = new Set();

export class Balancer {
  // Each request to the API so far, as "POST /v1/reload".
  requests = [];
  // While it is set, answers take up to 0.3 s, and so overtake each other.
  slow = false;
  #server = http.createServer((request, response) => this.#serve(request, response).catch(() => response.destroy()));
  #hosts;
  #turn = 0;
  #seed = 1;
  #holds = new Set();
  #edits = new Map();

  static async start(hosts) {
    const self = new Balancer();
    self.#hosts = hosts;
    await once(self.#server.listen(0, "127.0.0.1"), "listening");
    const { port } = self.#server.address();
    // A new port is a new origin, for which a browser has stored nothing.
    if (usedPorts.has(port)) {
      self.stop();
      return Balancer.start(hosts);
    }
    usedPorts.add(port);
    self.url = `http://127.0.0.1:${port}`;
    return self;
  }

  stop() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  // Keeps back the answers to the requests that match, until `release()`. `reached` resolves at the first.
  hold(pattern) {
    const hold = { pattern };
    hold.reached = new Promise((resolve) => (hold.reach = resolve));
    hold.released = new Promise((resolve) => (hold.release = resolve)).then(() => this.#holds.delete(hold));
    this.#holds.add(hold);
    return hold;
  }

  // For what a test cannot bring about, such as a week of history. `change` takes and returns the parsed answer.
  edit(pattern, change) {
    this.#edits.set(pattern, change);
  }

  async #serve(request, response) {
    const line = `${request.method} ${request.url}`;
    const { method, headers } = request;
    const isApi = request.url.startsWith("/v1/");
    if (isApi) this.requests.push(line);
    const host = this.#hosts[this.#turn++ % this.#hosts.length];
    const [answer] = await once(request.pipe(http.request(host + request.url, { method, headers })), "response");
    let body = await buffer(answer);

    for (const [pattern, change] of this.#edits)
      if (pattern.test(line)) body = JSON.stringify(change(JSON.parse(body)));
    if (isApi && this.slow) await sleep((this.#seed = (this.#seed * 48_271) % 2_147_483_647) % 300);
    for (const hold of this.#holds) {
      if (!hold.pattern.test(line)) continue;
      hold.reach();
      await hold.released;
    }
    delete answer.headers["transfer-encoding"];
    response.writeHead(answer.statusCode, { ...answer.headers, "content-length": Buffer.byteLength(body) }).end(body);
  }
}
