// What is particular to Node.js. The conformance suite covers what all clients share.

import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { inspect } from "node:util";

import { Client, FakeClient } from "./package.mjs";
import { blockEventLoop, runModule, startBlackHole, startNode, startServer } from "./support.mjs";

const times = (count, call) => Array.from({ length: count }, call);
const idsFrom = (first, count) => times(count, (_, index) => first + BigInt(index));

/** Starts a server that passes requests on to the node, and lists them. */
async function startRecorder(test, node) {
  const paths = [];
  const { url, server } = await startServer(test, async (request, response) => {
    paths.push(request.url);
    response.end(await node.get(request.url));
  });
  return { url, server, paths };
}

describe("a process", { concurrency: true }, () => {
  // This leaves 100 IDs on standby, so the next draw starts a prefetch. The client would go on
  // trying for much longer than the test waits for the process.
  const warmUp = (urls) => `
    const client = new Client(${JSON.stringify(urls)}, { timeoutMs: 600_000 });
    await client.take("order", 100);
    await client.take("order", 100);`;
  const drawAndLinger = `
    console.log(String(await client.next("order")));
    setTimeout(() => {}, 200);`;

  it("exits with an idle connection and buffered IDs", async (test) => {
    const { url } = await startNode(test);
    assert.equal(await runModule(warmUp([url]) + drawAndLinger), "201");
  });

  it("exits while a prefetch waits for a reply", async (test) => {
    const { url, pid } = await startNode(test);
    const freeze = `process.kill(${pid}, "SIGSTOP");`;
    assert.equal(await runModule(warmUp([url]) + freeze + drawAndLinger), "201");
  });

  it("exits while a prefetch retries a dead node", async (test) => {
    const { url, pid } = await startNode(test);
    const kill = `process.kill(${pid}, "SIGKILL");`;
    assert.equal(await runModule(warmUp([url]) + kill + drawAndLinger), "201");
  });

  it("exits while a prefetch connects to a host that has gone", async (test) => {
    const { url, pid } = await startNode(test);
    const urls = [url, await startBlackHole(test)];
    const kill = `process.kill(${pid}, "SIGKILL");`;
    assert.equal(await runModule(warmUp(urls) + kill + drawAndLinger), "201");
  });

  it("stays while a call waits for a prefetch, a reply or a retry", async (test) => {
    const { url, pid } = await startNode(test);
    const output = await runModule(`
      const client = new Client("${url}", { timeoutMs: 1500 });
      while (!(await client.take("order", 100).catch(() => false)));
      await client.take("order", 100);
      process.kill(${pid}, "SIGSTOP");
      // The node may answer a prefetch before the signal has stopped it.
      while (await client.next("order").catch((error) => console.log(error.code)));
      process.kill(${pid}, "SIGKILL");
      await client.snowflake().catch((error) => console.log(error.code));`);
    assert.equal(output, "unreachable\nunreachable");
  });
});

describe("a blocked event loop", () => {
  it("counts against keep_seconds", async (test) => {
    const node = await startNode(test, "segment.keep_seconds=1");
    const client = new Client(node.url);
    // An ID below one that the node has just issued comes from the buffer.
    let newest;
    do {
      await client.take("order", 100);
      newest = BigInt(await node.get("/api/segment/get/order"));
    } while ((await client.next("order")) > newest);
    blockEventLoop(1001);
    assert.ok((await client.next("order")) > newest);
  });

  it("does not make a reply that came in time look late", async (test) => {
    const { url, paths, server } = await startRecorder(test, await startNode(test));
    server.on("request", (_, response) => response.on("finish", () => blockEventLoop(1100)));
    assert.equal(await new Client(url, { timeoutMs: 3000 }).next("order"), 1n);
    assert.equal(paths.length, 1);
  });

  it("does not hide a closed connection from a serial without a key", async (test) => {
    const format = '{"name":"receipt","prefix":"R","period":"never","store":"db"}';
    const node = await startNode(test, `serial.formats=[${format}]`);
    const { url, server } = await startRecorder(test, node);
    const client = new Client(url);
    assert.equal(await client.serial("receipt"), "R0001");
    await new Promise(setImmediate); // The connection becomes idle.
    server.closeAllConnections();
    assert.equal(await client.serial("receipt"), "R0002");
  });

  it("leaves a tight loop with few requests and no gaps", async (test) => {
    const { url, paths } = await startRecorder(test, await startNode(test));
    const client = new Client(url);
    for (let id = 1n; id <= 100_000n; id++) assert.equal(await client.next("order"), id);
    assert.ok(paths.length < 25, `there were ${paths.length} requests`);
  });
});

describe("concurrent calls", () => {
  it("share one request, even the first", async (test) => {
    const { url, paths } = await startRecorder(test, await startNode(test));
    const client = new Client(url);
    assert.deepEqual(await Promise.all(times(5000, () => client.next("order"))), idsFrom(1n, 5000));
    assert.equal(paths.length, 1);
  });

  it("get every ID up to a tag's limit", async (test) => {
    const node = await startNode(test);
    await node.command("tag", "add", "ticket", "--id-limit", "10");
    const client = new Client(node.url);
    const draw = () => client.next("ticket").catch((error) => error.code);
    const outcomes = await Promise.all(times(12, draw));
    assert.deepEqual(outcomes.sort(), [...idsFrom(1n, 10), "exhausted", "exhausted"].sort());
  });
});

it("IDs above 2^53 keep every digit", async (test) => {
  const node = await startNode(test);
  const first = 2n ** 62n + 1n;
  await node.command("tag", "add", "large", "--max-id", String(first));
  const client = new Client(node.url);
  for (const id of idsFrom(first, 10)) assert.equal(await client.next("large"), id);
  assert.deepEqual(await client.take("large", 3), idsFrom(first + 10n, 3));
});

it("a retry has the same series and date", async (test) => {
  const paths = [];
  const { url } = await startServer(test, (request, response) => {
    if (paths.push(request.url) === 1) response.writeHead(503).end();
    else response.end('{"ids":["B1"]}');
  });
  const options = { key: "a", series: "MH", date: "2021-03-04" };
  assert.equal(await new Client(url).serial("bill", options), "B1");
  const path = "/api/serial/get/bill?format=json&key=a&series=MH&date=2021-03-04";
  assert.deepEqual(paths, [path, path]);
});

it("bad arguments fail at once, in the client and in its fake", async () => {
  for (const client of [new Client("http://127.0.0.1:1"), new FakeClient()]) {
    for (const count of [-1, 1.5, NaN, "3"]) {
      await assert.rejects(client.take("order", count), RangeError);
    }
    for (const name of [undefined, 7, "\ud800"]) await assert.rejects(client.next(name), TypeError);
    for (const options of [{ key: "" }, { key: null }, { key: 81n }, "order-81"]) {
      await assert.rejects(client.serial("invoice", options), TypeError);
    }
    for (const series of ["", null, 7]) {
      await assert.rejects(client.serial("bill", { series }), /TypeError: a series/);
    }
    for (const date of ["", null, "2021-03", "2021-02-30", "2021-13-01", new Date()]) {
      await assert.rejects(client.serial("bill", { date }), /TypeError: a date/);
    }
  }
  assert.throws(() => new FakeClient().failWith("unknown"), TypeError);
});

it("bad settings are refused, and no secret is shown", () => {
  const url = "http://127.0.0.1:1";
  const isDiscreet = (error) => error instanceof TypeError && !inspect(error).includes("s3same");
  for (const urls of [[], "127.0.0.1:1", "http://me:s3same@127.0.0.1", "http://s3same:port"]) {
    assert.throws(() => new Client(urls), isDiscreet);
  }
  assert.throws(() => new Client(url, { token: "s3same\nmore" }), isDiscreet);
  for (const timeoutMs of [0, NaN, Infinity, "10"]) {
    assert.throws(() => new Client(url, { timeoutMs }), RangeError);
  }
  assert.doesNotMatch(inspect(new Client(url, { token: "s3same" }), { depth: null }), /s3same/);
});
