// bench.mjs URL TAG: prints nanoseconds per ID, for each way to draw. See scripts/bench.sh.

import { Agent, get } from "node:http";

import { Client } from "./package.mjs";

const [url, tag] = process.argv.slice(2);
const client = new Client([url]);
const agent = new Agent({ keepAlive: true });
let counter = 0n;

const count = async () => ++counter;
const request = () =>
  new Promise((resolve, reject) => {
    get(`${url}/api/segment/get/${tag}`, { agent }, (response) => {
      let body = "";
      response.on("data", (part) => (body += part)).on("end", () => resolve(BigInt(body)));
    }).on("error", reject);
  });

async function bare(calls) {
  for (let call = 0; call < calls; call++) await count();
}

async function buffered(calls) {
  for (let call = 0; call < calls; call++) await client.next(tag);
}

async function oneRequestEach(calls) {
  for (let call = 0; call < calls; call++) await request();
}

for (const [name, work, calls] of [
  ["bare", bare, 5_000_000],
  ["buffered", buffered, 5_000_000],
  ["one_request_each", oneRequestEach, 5000],
]) {
  await work(calls); // This lets the compiler warm up, and the client's ranges grow.
  const began = performance.now();
  await work(calls);
  console.log(name, ((performance.now() - began) * 1e6) / calls);
}
