export { Client, type ClientOptions, type SerialOptions } from "./client.js";
export { type ErrorCode, errorCodes, LeafdError } from "./error.js";
