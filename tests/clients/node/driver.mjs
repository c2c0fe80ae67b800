// Runs the Node.js client for the conformance suite. tests/clients/driver.h has the protocol.

import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

import { Client, errorCodes, FakeClient, LeafdError } from "./package.mjs";

const [urls, timeoutMs, token, caFile] = process.argv.slice(2);
const ca = caFile ? readFileSync(caFile) : undefined;
const client =
  urls === "fake"
    ? new FakeClient()
    : new Client(urls.split(","), { token, timeoutMs: Number(timeoutMs), ca });

const text = (hex) => Buffer.from(hex, "hex").toString();

// Concurrent tasks stand in for the protocol's threads.
async function drawInTasks(tasks, each, draw) {
  const drawn = [];
  const task = async () => {
    for (let call = 0; call < Number(each); call++) drawn.push(await draw());
  };
  await Promise.all(Array.from({ length: Number(tasks) }, task));
  return drawn;
}

const commands = {
  next: async (tag) => ["ok", await client.next(text(tag))],
  take: async (tag, count) => ["ok", ...(await client.take(text(tag), Number(count)))],
  async draw(tag, tasks, each, ...file) {
    const ids = await drawInTasks(tasks, each, () => client.next(text(tag)));
    writeFileSync(file.join(" "), BigInt64Array.from(ids));
    return ["ok"];
  },
  snowflake: async () => ["ok", await client.snowflake()],
  async codes(name, tasks, each) {
    return ["text", ...(await drawInTasks(tasks, each, () => client.code(text(name))))];
  },
  decode: async (name, code) => ["ok", await client.decode(text(name), text(code))],
  async serial(name, key) {
    return ["text", await client.serial(text(name), { key: key && text(key) })];
  },
  async "serial-of"(name, ...words) {
    const [key, series, date] = words.map((word) => (word === "-" ? undefined : word));
    const options = { key: key && text(key), series: series && text(series), date };
    return ["text", await client.serial(text(name), options)];
  },
  fail(code) {
    if (code === "none") client.recover();
    else client.failWith(code);
    return ["ok"];
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [command, ...words] = line.split(" ");
  try {
    console.log((await commands[command](...words)).join(" "));
  } catch (error) {
    if (!(error instanceof LeafdError)) throw error;
    console.log(`error ${errorCodes.includes(error.code) ? error.code : "other"} ${error.detail}`);
  }
}
