// The tables of tags, of codes and serials, and of schemes. A row fails only by the record of problems.

import { count, counted, duration, fill, linkToRow, perSecond, select, sentence, write } from "./display.js";
import { isDry, toneOfBuffer, toneOfSupply } from "./outlook.js";

/** @typedef {{word: string, tone: Tone, note?: ?string}} State */

const chartPoints = 60;
// Rates that come from totals are averaged over this many polls, which steadies a slow one.
const pollsPerRate = 10;

/** @type {WeakMap<HTMLElement, number[]>} */
const ratesOfRow = new WeakMap();
/** @type {WeakMap<HTMLElement, {issued: number, seconds: number}[]>} */
const totalsOfRow = new WeakMap();

/**
 * @param {HTMLElement} row
 * @param {number} rate
 */
function showRate(row, rate) {
  const rates = [...(ratesOfRow.get(row) || []), rate].slice(-chartPoints);
  ratesOfRow.set(row, rates);
  write(select(".rate", row), perSecond(rate));
  const top = Math.max(1, ...rates);
  const points = rates.map((each, i) => `${chartPoints - rates.length + i},${20 - (20 * each) / top}`);
  select("polyline", row).setAttribute("points", points.join(" "));
}

/**
 * @param {HTMLElement} row
 * @param {number} issued
 */
function showIssued(row, issued) {
  const seconds = performance.now() / 1000;
  // A higher total is from before the node's restart.
  const former = (totalsOfRow.get(row) || []).filter((total) => total.issued <= issued).slice(-pollsPerRate);
  totalsOfRow.set(row, [...former, { issued, seconds }]);
  if (former.length > 0) showRate(row, (issued - former[0].issued) / (seconds - former[0].seconds));
  write(select(".issued", row), count(issued));
}

/**
 * What the record says of a row, if anything.
 * @param {Status} status
 * @param {(problem: Problem) => boolean} concerns
 * @returns {?State}
 */
function recordedState({ problems, cleared }, concerns) {
  const open = problems.find(concerns);
  const past = cleared.find((problem) => !problem.by_caller && concerns(problem));
  if (open && !open.by_caller) return { word: "Failing", tone: "alarm", note: open.detail };
  if (past) return { word: "Failed lately", tone: "warning", note: past.detail };
  return open ? { word: "Refusing some", tone: "calm", note: open.detail } : null;
}

/**
 * @param {?Supply} supply
 * @returns {?State}
 */
function shortageOf(supply) {
  return supply?.is_low ? { word: "Running low", tone: "warning", note: sentence(supply.remedy) } : null;
}

/**
 * @param {HTMLElement} row
 * @param {(?State | false)[]} states The gravest one is shown, and of equals the first.
 */
function showState(row, states) {
  const tones = ["alarm", "warning", "calm", ""];
  const [state] = tones.flatMap((tone) => states.flatMap((each) => (each && each.tone === tone ? [each] : [])));
  write(select(".state", row), state.word, state.tone);
  write(select(".problem td", row), state.note || "", state.tone);
  select(".problem", row).hidden = !state.note;
}

/**
 * @param {HTMLElement} row
 * @param {?Supply} supply
 */
function showSupply(row, supply) {
  row.classList.toggle("endless", !supply);
  write(select(".left", row), supply ? count(supply.left) : "–", toneOfSupply(supply));
  write(select(".limit", row), supply && supply.left !== "0" ? duration(supply.seconds_left) : "–", toneOfSupply(supply));
}

/**
 * @param {HTMLElement} bar
 * @param {?IdRange} range
 */
function showRange(bar, range) {
  bar.setAttribute("value", String(range ? range.left / range.count : 0));
  bar.title = range ? `${count(range.left)} left of ${range.first} to ${range.last}` : "None";
}

/**
 * @param {HTMLElement} row
 * @param {Tag} tag
 * @param {Status} status
 */
function showTag(row, tag, status) {
  const size = tag.range_size > 0 ? count(tag.range_size) : "–";
  write(select(".name", row), tag.name);
  showState(row, [
    tag.failing && { word: "Failing", tone: "alarm", note: tag.problem },
    tag.problem !== null && { word: "At risk", tone: "warning", note: tag.problem },
    recordedState(status, ({ scheme, name }) => scheme === "segment" && name === tag.name),
    shortageOf(tag.supply),
    { word: tag.in_use ? "Serving" : "Idle", tone: "" },
  ]);
  showRate(row, tag.exact_rate);
  showRange(select(".active", row), tag.active);
  showRange(select(".standby", row), tag.standby);
  showSupply(row, tag.supply);
  write(select(".step", row), tag.strict_order ? "strict order" : `${count(tag.step)} / ${size}`);
  write(select(".lasts", row), isDry(tag) ? "dry" : duration(tag.seconds_buffered), toneOfBuffer(tag));
  write(select(".waits", row), count(tag.waits));
  write(select(".errors", row), count(tag.errors));
  write(select(".advice code", row), tag.advice || "");
  select(".advice", row).hidden = !tag.advice;
}

/**
 * @param {HTMLElement} row
 * @param {Counter} counter
 * @param {Status} status
 */
function showCounter(row, counter, status) {
  write(select(".name", row), counter.name);
  write(select(".kind", row), counter.scheme);
  showState(row, [
    recordedState(status, ({ scheme, name }) => scheme === counter.scheme && name === counter.name),
    // The record holds this too, but may be too long to list it.
    counter.problem !== null && { word: "Failing", tone: "alarm", note: counter.problem },
    shortageOf(counter.supply),
    { word: "Ready", tone: "" },
  ]);
  showIssued(row, counter.issued);
  showSupply(row, counter.supply);
}

/**
 * @param {HTMLElement} row
 * @param {Scheme} scheme
 * @param {Status} status
 * @param {Counter[]} counters
 */
function showScheme(row, scheme, status, counters) {
  // Where names have rows of their own, one that fails says nothing of the others.
  const hasRows = counters.some((counter) => counter.scheme === scheme.name);
  const failing = new Set(status.problems.filter((each) => each.scheme === scheme.name && !each.by_caller).map((each) => each.name));
  write(select(".name", row), scheme.name);
  showState(row, [
    hasRows && failing.size > 0 && !failing.has("") && { word: `${counted(failing.size, "name")} failing`, tone: "alarm" },
    recordedState(status, (problem) => problem.scheme === scheme.name && (!hasRows || problem.name === "")),
    { word: "Ready", tone: "" },
  ]);
  write(select(".worker", row), `${scheme.worker_id ?? "–"}`);
  showIssued(row, scheme.issued);
}

/**
 * @param {Status} status
 * @param {Listing} listing
 * @param {string} search The node has applied it to the tags only.
 */
export function showRows(status, { tags, counters, schemes, summary: { busiest, rate } }, search) {
  const found = counters.filter(({ name }) => name.toLowerCase().includes(search.toLowerCase()));
  fill(select("#tags"), "#tag", tags, ({ name }) => name, (row, tag) => showTag(row, tag, status));
  fill(select("#counters"), "#counter", found, ({ scheme, name }) => `${scheme} ${name}`, (row, counter) => showCounter(row, counter, status));
  fill(select("#schemes"), "#scheme", schemes, ({ name }) => name, (row, scheme) => showScheme(row, scheme, status, counters));
  select("#counters-title").hidden = found.length === 0;
  select("#schemes-title").hidden = schemes.length === 0;

  select("#busiest").hidden = !busiest;
  linkToRow(select("#busiest a"), busiest?.name || "");
  write(select("#busiest span"), busiest ? `${perSecond(busiest.exact_rate)} of ${count(rate)}` : "");
}
