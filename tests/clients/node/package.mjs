// Loads modules as code in clients/node would, so "leafd" is the built package, by its exports.

import { createRequire } from "node:module";

export const require = createRequire(new URL("../../../clients/node/", import.meta.url));
export const { Client, errorCodes, LeafdError } = require("leafd");
export const { FakeClient } = require("leafd/testing");
