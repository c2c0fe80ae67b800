// Each reader takes a reply's JSON, and returns undefined unless it is just what was asked for.

import { type ErrorCode, LeafdError } from "./error.js";
import type { Reply } from "./transport.js";

const highestId = 2n ** 63n - 1n;

export type Json = Partial<Record<string, unknown>>;
export type Reader<T> = (json: Json) => T | undefined;

/** IDs that are handed out one by one. `shift` may be called only while some are left. */
export interface Run<T> {
  readonly left: number;
  shift(): T;
}

/** The IDs of one reply, and for how many milliseconds they may be kept. */
export interface Grant<T> {
  runs: Run<T>[];
  keep: number;
}

class IdRange implements Run<bigint> {
  constructor(
    public first: bigint,
    public left: number,
    readonly stride: bigint,
  ) {}

  get last(): bigint {
    return this.first + BigInt(this.left - 1) * this.stride;
  }

  shift(): bigint {
    const id = this.first;
    this.first += this.stride;
    this.left--;
    return id;
  }
}

class CodeList implements Run<string> {
  left: number;

  constructor(private readonly codes: string[]) {
    this.left = codes.length;
  }

  shift(): string {
    return this.codes[this.codes.length - this.left--] as string;
  }
}

/** Returns what the reader finds in a reply, or else the error that the reply stands for. */
export function interpret<T>({ status, body }: Reply, read: Reader<T>): T | LeafdError {
  const json = parse(body);
  const found = status === 200 ? read(json) : readProblem(json, status);
  const detail = `the reply with status ${status} is not leafd's`;
  return found ?? new LeafdError("bad_reply", detail, status);
}

export function readRanges(json: Json, count: number): Grant<bigint> | undefined {
  if (!Array.isArray(json.ranges)) return undefined;
  const ranges = json.ranges.map((range) => readRange(membersOf(range)));
  if (!ranges.every((range) => range !== undefined)) return undefined;
  const total = ranges.reduce((sum, range) => sum + range.left, 0);
  return total === count && areDisjoint(ranges) ? grantOf(ranges, json) : undefined;
}

export function readCodes(json: Json, count: number): Grant<string> | undefined {
  const codes = readTexts(json, count);
  return codes && grantOf([new CodeList(codes)], json);
}

export function readSerial(json: Json): string | undefined {
  return readTexts(json, 1)?.[0];
}

export function readSnowflake(json: Json): bigint | undefined {
  return readId(readTexts(json, 1)?.[0]);
}

export function readDecoded(json: Json): bigint | undefined {
  return readId(json.id);
}

/** Anything less than this may come from a proxy, and the client then tries the next node. */
function readProblem({ status, code, detail }: Json, httpStatus: number): LeafdError | undefined {
  const isLeafds = status === httpStatus && typeof code === "string" && typeof detail === "string";
  return isLeafds ? new LeafdError(code as ErrorCode, detail, httpStatus) : undefined;
}

function readTexts({ ids }: Json, count: number): string[] | undefined {
  if (!Array.isArray(ids) || ids.length !== count || new Set(ids).size !== count) return undefined;
  return ids.every((id): id is string => typeof id === "string" && id !== "") ? ids : undefined;
}

function readId(text: unknown): bigint | undefined {
  if (typeof text !== "string" || !/^\d{1,19}$/.test(text)) return undefined;
  const id = BigInt(text);
  return id <= highestId ? id : undefined;
}

function readRange({ first, count, stride }: Json): IdRange | undefined {
  const firstId = readId(first);
  if (firstId === undefined || !isIntegerFrom(1, count) || !isIntegerFrom(1, stride)) {
    return undefined;
  }
  const range = new IdRange(firstId, count, BigInt(stride));
  return range.last <= highestId ? range : undefined;
}

function grantOf<T>(runs: Run<T>[], { keep_seconds: seconds = 0 }: Json): Grant<T> | undefined {
  return isIntegerFrom(0, seconds) ? { runs, keep: seconds * 1000 } : undefined;
}

/** With several ticket servers, IDs rise per server. The remainder tells the servers apart. */
function areDisjoint(ranges: IdRange[]): boolean {
  const commonStride = ranges.map((range) => range.stride).reduce(greatestCommonDivisor, 0n);
  const lastByRemainder = new Map<bigint, bigint>();
  for (const { first, last } of ranges) {
    if (first <= (lastByRemainder.get(first % commonStride) ?? -1n)) return false;
    lastByRemainder.set(first % commonStride, last);
  }
  return true;
}

function greatestCommonDivisor(a: bigint, b: bigint): bigint {
  return b === 0n ? a : greatestCommonDivisor(b, a % b);
}

function isIntegerFrom(lowest: number, value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= lowest;
}

function parse(body: string): Json {
  try {
    return membersOf(JSON.parse(body));
  } catch {
    return {};
  }
}

function membersOf(value: unknown): Json {
  return typeof value === "object" && value !== null ? value : {};
}
