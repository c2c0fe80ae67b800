// The package as its users get it: packed, and installed outside the checkout.

import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { pathToFileURL } from "node:url";

import { makeDir, packageDir, run, startNode, startServer } from "./support.mjs";

const typedProgram = `
  import { Client, type ErrorCode, LeafdError } from "leafd";
  import { FakeClient } from "leafd/testing";
  const client: Client = new FakeClient();
  export const id: Promise<bigint> = client.next("order");
  export const serial: Promise<string> = client.serial("invoice", { key: "order-81" });
  export const code: ErrorCode = new LeafdError("exhausted", "").code;
  // @ts-expect-error The code is mistyped.
  export const mistyped = code === "exhuasted";`;

it("the installed package", async (test) => {
  const cwd = makeDir(test);
  const write = (name, text) => writeFileSync(join(cwd, name), text);
  const node = (...words) => run(process.execPath, words, { cwd });
  const folder = join(cwd, "node_modules/leafd");
  mkdirSync(folder, { recursive: true });
  // The tests run on a fresh build, so this need not build again.
  const archive = await run("npm", ["pack", "--silent", "--ignore-scripts", packageDir], { cwd });
  await run("tar", ["-xf", archive, "--strip-components=1", "-C", folder], { cwd });

  await test.test("has the same exports by import and by require", async () => {
    write(
      "both.mjs",
      `import assert from "node:assert/strict";
       import { createRequire } from "node:module";
       for (const name of ["leafd", "leafd/testing"]) {
         const imported = { ...(await import(name)) };
         assert.deepEqual(imported, { ...createRequire(import.meta.url)(name) });
         console.log(Object.keys(imported).join());
       }`,
    );
    assert.equal(await node("both.mjs"), "Client,LeafdError,errorCodes\nFakeClient");
  });

  await test.test("type-checks under node16 and bundler resolution", async () => {
    for (const name of ["typed.mts", "typed.cts", "typed.ts"]) write(name, typedProgram);
    const tsc = join(packageDir, "node_modules/typescript/bin/tsc");
    const language = ["--target", "es2020", "--lib", "es2020", "--skipDefaultLibCheck"];
    const strictly = [tsc, "--noEmit", "--strict", ...language];
    const complaints = await Promise.all([
      node(...strictly, "--module", "node16", "typed.mts", "typed.cts"),
      node(...strictly, "--module", "esnext", "--moduleResolution", "bundler", "typed.ts"),
    ]);
    assert.deepEqual(complaints, ["", ""]);
  });

  await test.test("serves an order's ID from Express", async (test) => {
    const daemon = await startNode(test);
    await daemon.command("tag", "add", "order", "--max-id", "9007199254740993");
    symlinkSync(join(packageDir, "node_modules/express"), join(cwd, "node_modules/express"));
    copyFileSync(new URL("express.mjs", import.meta.url), join(cwd, "express.mjs"));
    process.env.LEAFD_URLS = daemon.url;
    const { app } = await import(pathToFileURL(join(cwd, "express.mjs")));
    const { url } = await startServer(test, app);

    const response = await fetch(`${url}/orders`, { method: "POST" });
    assert.equal(response.status, 201);
    assert.equal(await response.text(), '{"id":"9007199254740993"}');
  });
});
