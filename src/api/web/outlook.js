// What runs out next, and which nodes are up? This fills the second and the third answer.

import { count, counted, duration, fill, kindOf, linkToRow, select, sentence, write } from "./display.js";

const lowSeconds = 10;
const mostSupplies = 5;

/** @param {Tag} tag */
export function isDry(tag) {
  return tag.failing && tag.buffered === 0 && !tag.strict_order;
}

/**
 * @param {Tag} tag
 * @returns {Tone}
 */
export function toneOfBuffer(tag) {
  if (isDry(tag)) return "alarm";
  return (tag.seconds_buffered ?? lowSeconds) < lowSeconds ? "warning" : "";
}

/**
 * @param {?Supply} supply
 * @returns {Tone}
 */
export function toneOfSupply(supply) {
  if (supply?.left === "0") return "alarm";
  return supply?.is_low ? "warning" : "";
}

/** @param {Listing} listing */
export function showDriest({ summary: { driest } }) {
  linkToRow(select("#driest a"), driest?.name || "");
  write(select("#driest .kind"), driest ? "tag" : "");
  let text = "No buffer is being drawn from.";
  if (driest) {
    const lasts = `${duration(driest.seconds_buffered)} without the database`;
    text = driest.buffered === 0 ? "has run dry." : `has ${counted(driest.buffered, "ID")} buffered, enough for ${lasts}.`;
  }
  write(select("#driest .figure"), text, driest ? toneOfBuffer(driest) : "calm");
}

/** @param {Supply} supply */
function describe({ left, total, seconds_left }) {
  if (left === "0") return `has used up all ${count(total)}.`;
  return `has ${count(left)} of ${count(total)} left${seconds_left === null ? "" : `, enough for ${duration(seconds_left)}`}.`;
}

/**
 * Every supply that is low, as far as there is room, or else the one that ends first.
 * @param {Listing} listing
 */
export function showSupplies({ summary: { scarcest }, counters }) {
  const all = [...(scarcest ? [{ ...scarcest, scheme: "segment" }] : []), ...counters]
    .flatMap(({ scheme, name, supply }) => (supply ? [{ scheme, name, supply }] : []));
  const endOf = (/** @type {Supply} */ supply) => (supply.left === "0" ? 0 : supply.seconds_left ?? Number.MAX_VALUE);
  all.sort((a, b) => endOf(a.supply) - endOf(b.supply));
  const low = all.filter(({ supply }) => supply.is_low);
  const shown = low.length > 0 ? low.slice(0, mostSupplies) : all.filter(({ supply }) => supply.seconds_left !== null).slice(0, 1);
  fill(select("#supplies"), "#supply", shown, ({ scheme, name }) => `${scheme} ${name}`, (element, { scheme, name, supply }) => {
    write(select(".kind", element), kindOf(scheme));
    linkToRow(select("a", element), name);
    write(select(".figure", element), describe(supply), toneOfSupply(supply));
    write(select("small", element), supply.is_low ? sentence(supply.remedy) : "");
  });
  write(select("#more-supplies"), low.length > mostSupplies ? `And ${count(low.length - mostSupplies)} more, in the rows below.` : "");
}

/** @type {Record<string, Tone>} In the order in which nodes are listed. */
const nodeTones = { silent: "alarm", running: "well", unknown: "warning", stopped: "calm" };

/** @param {Member[]} nodes */
export function showFleet(nodes) {
  const states = Object.keys(nodeTones);
  const inState = (/** @type {string} */ state) => nodes.filter((node) => node.state === state);
  const tally = states.filter((state) => inState(state).length > 0).map((state) => `${inState(state).length} ${state}`);
  const versions = [...new Set(inState("running").map((node) => node.version))];
  const mixture = versions.length > 1 ? ` They run ${versions.length} versions.` : "";
  write(select("#tally"), `${tally.join(", ")}.${mixture}`, inState("silent").length > 0 ? "warning" : "");

  // The node's clock is used, because the browser's may differ.
  const now = Math.max(...nodes.map((node) => (node.is_self ? Date.parse(node.seen) : 0)));
  fill(select("#nodes"), "#node", states.flatMap(inState), (node) => node.address, (element, node) => {
    const age = duration((now - Date.parse(node.seen)) / 1000);
    write(select(".address", element), node.address);
    write(select(".version", element), node.version);
    write(select(".state", element), node.state, nodeTones[node.state]);
    write(select(".seen", element), node.is_self ? "this node" : node.state === "running" ? "" : `seen ${age} ago`);
  });
}
