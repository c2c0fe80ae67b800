import { checkCount, checkSerialOptions, checkText } from "./checks.js";
import { Client, type SerialOptions } from "./client.js";
import { type ErrorCode, errorCodes, LeafdError } from "./error.js";

const validSeries = /^[A-Za-z0-9_.-]{1,40}$/;

/** What the fake has issued under one name. */
interface Issued {
  ids: bigint;
  idByCode: Map<string, bigint>;
  serialsBySeries: Map<string | undefined, Serials>;
}

interface Serials {
  last: number;
  serialByKey: Map<string, string>;
}

/** A client for unit tests, which needs no node and opens no socket. Any name works. */
export class FakeClient extends Client {
  readonly #issued = new Map<string, Issued>();
  #lastSnowflake = 2n ** 60n;
  #failure: ErrorCode | undefined;

  constructor() {
    super("http://fake.invalid"); // Every call is overridden, so this is never contacted.
  }

  /** Makes every call fail with that code, until `recover` is called. */
  failWith(code: ErrorCode): void {
    if (!errorCodes.includes(code)) throw new TypeError(`there is no error code "${code}"`);
    this.#failure = code;
  }

  recover(): void {
    this.#failure = undefined;
  }

  override next(tag: string): Promise<bigint> {
    return this.#answer(tag, (issued) => ++issued.ids);
  }

  override async take(tag: string, count: number): Promise<bigint[]> {
    checkCount(count);
    return this.#answer(tag, (issued) => Array.from({ length: count }, () => ++issued.ids));
  }

  override snowflake(): Promise<bigint> {
    return this.#answer("", () => ++this.#lastSnowflake);
  }

  override code(name: string): Promise<string> {
    return this.#answer(name, ({ idByCode }) => {
      const id = idByCode.size + 1;
      const code = `CODE-${padded(id)}`;
      idByCode.set(code, BigInt(id));
      return code;
    });
  }

  override async decode(name: string, text: string): Promise<bigint> {
    checkText("a code", text);
    const id = await this.#answer(name, ({ idByCode }) => idByCode.get(text));
    if (id === undefined) throw new LeafdError("bad_request", "the fake issued no such code", 400);
    return id;
  }

  override async serial(name: string, options: SerialOptions = {}): Promise<string> {
    checkSerialOptions(options);
    const { key, series } = options;
    return this.#answer(name, ({ serialsBySeries }) => {
      if (series !== undefined && !validSeries.test(series)) {
        const detail = "a series must be 1 to 40 ASCII letters, digits, '-', '_' or '.'";
        throw new LeafdError("bad_request", detail, 400);
      }
      const serials: Serials = serialsBySeries.get(series) ?? { last: 0, serialByKey: new Map() };
      serialsBySeries.set(series, serials);
      const prefix = series === undefined ? "SERIAL" : `${name}-${series}`;
      const known = key === undefined ? undefined : serials.serialByKey.get(key);
      const serial = known ?? `${prefix}-${padded(++serials.last)}`;
      if (key !== undefined) serials.serialByKey.set(key, serial);
      return serial;
    });
  }

  /** Like the real client, the fake rejects a promise and never throws. */
  #answer<T>(name: string, draw: (issued: Issued) => T): Promise<T> {
    return new Promise((resolve) => {
      checkText("a name", name);
      if (this.#failure) throw new LeafdError(this.#failure, "the fake was told to fail");
      let issued = this.#issued.get(name);
      issued ??= { ids: 0n, idByCode: new Map(), serialsBySeries: new Map() };
      this.#issued.set(name, issued);
      resolve(draw(issued));
    });
  }
}

function padded(number: number): string {
  return String(number).padStart(9, "0");
}
