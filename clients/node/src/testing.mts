export { FakeClient } from "./testing.js";
