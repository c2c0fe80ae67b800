import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const packageDir = fileURLToPath(new URL("../../../clients/node", import.meta.url));

/** Runs a program, and returns its output. It fails if the program fails or does not exit. */
export async function run(program, words, options = {}) {
  const settings = { cwd: packageDir, timeout: 30_000, ...options };
  return (await promisify(execFile)(program, words, settings)).stdout.trim();
}

/** Runs the source as an ES module in a new process, in which `Client` is already imported. */
export function runModule(source) {
  const whole = `import { Client } from "leafd"; ${source}`;
  return run(process.execPath, ["--input-type=module", "--eval", whole]);
}

export function makeDir(test) {
  const dir = mkdtempSync(join(tmpdir(), "leafd-node-"));
  test.after(() => rmSync(dir, { recursive: true, maxRetries: 5 }));
  return dir;
}

/** Starts a daemon that creates any tag, and that ends with the test. */
export async function startNode(test, ...settings) {
  let daemon;
  test.after(() => daemon.kill("SIGKILL"));
  const state = `--state-dir=${makeDir(test)}`;
  const flags = ["segment.auto_create=true", ...settings].map((setting) => `--set=${setting}`);
  daemon = spawn(process.env.TEST_LEAFD, ["--listen=127.0.0.1:0", state, ...flags]);

  const log = [];
  for await (const line of createInterface({ input: daemon.stderr })) {
    log.push(line);
    if (line.includes("listening on")) break;
  }
  daemon.stderr.resume();
  const url = /listening on.* (\S+)$/.exec(log.at(-1))?.[1];
  if (!url) throw new Error(`leafd did not start: ${log.join("\n")}`);

  return {
    url,
    pid: daemon.pid,
    command: (...words) => run(process.env.TEST_LEAFD, [state, ...words]),
    get: async (path) => (await fetch(url + path)).text(),
  };
}

/** Serves HTTP until the test ends. */
export async function startServer(test, handler) {
  const server = createServer(handler);
  test.after(() => {
    server.close();
    server.closeAllConnections();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, server };
}

/** Returns the URL of a port where connecting hangs, as it does for a host that has gone. */
export async function startBlackHole(test) {
  const source = `
    const server = net.createServer().listen({ host: "127.0.0.1", port: 0, backlog: 1 }, () => {
      console.log(server.address().port);
      process.kill(process.pid, "SIGSTOP");
    });`;
  const listener = spawn(process.execPath, ["--eval", source]);
  const fillers = [];
  test.after(() => {
    for (const filler of fillers) filler.destroy();
    listener.kill("SIGKILL");
  });
  const port = Number(String(await once(listener.stdout, "data")));
  // Linux queues one connection more than the backlog, and then ignores new ones.
  fillers.push(connect(port, "127.0.0.1"), connect(port, "127.0.0.1"));
  await Promise.all(fillers.map((filler) => once(filler, "connect")));
  return `http://127.0.0.1:${port}`;
}

export function blockEventLoop(milliseconds) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}
