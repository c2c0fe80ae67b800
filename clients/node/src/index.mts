// ES modules get the CommonJS classes, so that `instanceof` holds however they were loaded.
export { Client, errorCodes, LeafdError } from "./index.js";
export type { ClientOptions, ErrorCode, SerialOptions } from "./index.js";
