// The types that the scripts share. docs/openapi.json describes those of the node's replies. Only the
// type checker reads this file. It is not a module, so its names are global.

/**
 * @typedef {{scheme: string, name: string, code: string, detail: string, since: string,
 *   refusals: number, standing: boolean, by_caller: boolean}} Problem
 * @typedef {{address: string, version: string, state: string, seen: string, is_self: boolean}} Member
 * @typedef {{problems: Problem[], unlisted: number, cleared: Problem[], nodes: Member[]}} Status
 * @typedef {{left: string, total: string, seconds_left: ?number, is_low: boolean, remedy: string}} Supply
 * @typedef {{first: string, last: string, count: number, left: number}} IdRange
 * @typedef {{name: string, step: number, strict_order: boolean, range_size: number,
 *   active: ?IdRange, standby: ?IdRange, buffered: number, waits: number, errors: number,
 *   exact_rate: number, in_use: boolean, seconds_buffered: ?number, supply: ?Supply,
 *   failing: boolean, problem: ?string, advice: ?string}} Tag
 * @typedef {{scheme: string, name: string, issued: number, supply: ?Supply, problem: ?string}} Counter
 * @typedef {{name: string, issued: number, worker_id: ?number}} Scheme
 * @typedef {{rate: number, failing: number, with_problem: number, troubled: ?Tag, busiest: ?Tag,
 *   driest: ?Tag, scarcest: ?Tag, advised: ?Tag}} Summary
 * @typedef {{store_problem: ?string, schemes: Scheme[], counters: Counter[], summary: Summary,
 *   total: number, tags: Tag[]}} Listing
 */

/** @typedef {"" | "well" | "calm" | "warning" | "alarm"} Tone */
