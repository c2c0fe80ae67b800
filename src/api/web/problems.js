// Are callers failing, why, and what is to be done? This fills the pinned banner and the first answer.

import { count, counted, fill, kindOf, select, write } from "./display.js";

/**
 * @typedef {{tone: Tone, title: string, code?: string, detail?: string, note?: string,
 *   command?: string}} Line
 */

// The banner must leave most of a phone's screen free. Callers' own problems have lines of their
// own, so that neither kind can push the other out.
const bannerRoom = { faults: 3, mistakes: 2, names: 4 };
const answerRoom = { faults: 6, mistakes: 3, names: 10 };
const longestName = 40;
// The others ignore the name that a caller gives.
const schemesWithNames = ["segment", "code", "serial", "lock"];
const reliefMs = 60000;

let wasStoreDown = false;
let storeBackAt = 0;

/**
 * @param {Problem[]} problems
 * @param {(problem: Problem) => string} keyOf
 * @returns {Problem[][]} In the order of their first members.
 */
function grouped(problems, keyOf) {
  const groups = new Map();
  for (const problem of problems) groups.set(keyOf(problem), [...(groups.get(keyOf(problem)) || []), problem]);
  return [...groups.values()];
}

/**
 * Groups problems as finely as `room` lines allow: by their words, by those apart from the name, by
 * scheme and code, or by code alone.
 * @param {Problem[]} problems
 * @param {number} room
 */
function groupsOf(problems, room) {
  const finer = [
    grouped(problems, ({ code, detail }) => code + detail),
    grouped(problems, ({ code, detail, name }) => code + detail.split(JSON.stringify(name)).join("")),
    grouped(problems, ({ code, scheme }) => code + scheme),
  ];
  return finer.find((groups) => groups.length <= room) || grouped(problems, ({ code }) => code);
}

/**
 * @param {Problem[]} group
 * @param {number} room
 */
function namesOf(group, room) {
  // A count is no help in place of just a few names.
  const named = group.length > 2 * room ? group.slice(0, room) : group;
  const names = named.map(({ scheme, name }) => {
    const isCut = group.length > 1 && name.length > longestName;
    return name ? `${kindOf(scheme)} ${isCut ? `${name.slice(0, longestName)}…` : name}` : scheme;
  });
  return names.join(", ") + (named !== group ? ` and ${count(group.length - room)} more` : "");
}

/** @param {Problem[]} problems */
function refusalsOf(problems) {
  return problems.reduce((sum, problem) => sum + problem.refusals, 0);
}

/** @param {Problem[]} group */
function historyOf(group) {
  const since = new Date(Math.min(...group.map((problem) => Date.parse(problem.since))));
  const refusals = refusalsOf(group);
  const toll = refusals > 0 ? `${counted(refusals, "request")} refused` : "The next request would be refused";
  const isToday = since.toDateString() === new Date().toDateString();
  return `${toll} · since ${isToday ? since.toLocaleTimeString() : since.toLocaleString()}`;
}

/**
 * @param {Problem[]} problems
 * @param {number} unlisted
 * @param {typeof bannerRoom} room
 * @returns {Line[][]} The faults, callers' mistakes, and a count of what has no room.
 */
function linesOf(problems, unlisted, room) {
  const faults = groupsOf(problems.filter((problem) => !problem.by_caller), room.faults);
  // The newest mistake comes first, because someone may be looking for the one that they just made.
  const byCallers = problems.filter((problem) => problem.by_caller).reverse();
  const mistakesRoom = room.mistakes + Math.max(0, room.faults - faults.length);
  const mistakes = groupsOf(byCallers.sort((a, b) => b.since.localeCompare(a.since)), mistakesRoom);
  const rest = [...faults.splice(room.faults), ...mistakes.splice(mistakesRoom)].flat();
  const codes = [...new Set(rest.map((problem) => problem.code))].join(", ");
  /** @type {(group: Problem[]) => Line} */
  const lineOf = (group) => {
    const [{ by_caller, code, detail }] = group;
    return { tone: by_caller ? "calm" : "alarm", title: namesOf(group, room.names), code, detail, note: historyOf(group) };
  };
  const more = rest.length + unlisted;
  return [
    faults.map(lineOf),
    mistakes.map(lineOf),
    more > 0 ? [{ tone: "calm", title: `And ${counted(more, "more problem")}`, detail: codes }] : [],
  ];
}

/**
 * @param {string} selector
 * @param {Line[]} lines
 */
function showLines(selector, lines) {
  // The banner is read aloud whenever it changes, so it leaves out the counts.
  const isBanner = selector === "#alarm";
  const keyOf = (/** @type {Line} */ line) => `${lines.indexOf(line)}`;
  fill(select(selector), "#line", lines, keyOf, (element, line) => {
    element.dataset.tone = line.tone;
    write(select("b", element), line.title);
    write(select(".code", element), line.code || "");
    write(select(".detail", element), line.detail || "");
    write(select("code", element), line.command || "");
    write(select("small", element), (!isBanner && line.note) || "");
  });
}

/**
 * Such as "2 tags, 1 serial and snowflake".
 * @param {Problem[]} faults
 * @param {number} unlisted
 */
function victimsOf(faults, unlisted) {
  const parts = grouped(faults, ({ scheme }) => scheme).map((group) => {
    const [{ scheme }] = group;
    const names = new Set(group.map(({ name }) => name));
    return names.has("") || !schemesWithNames.includes(scheme) ? scheme : counted(names.size, kindOf(scheme));
  });
  if (unlisted > 0) parts.push("more");
  const last = parts.pop();
  return parts.length > 0 ? `${parts.join(", ")} and ${last}` : last;
}

/**
 * @param {Status} status
 * @param {Listing} listing
 * @returns {[Tone, string]}
 */
function verdictOf({ problems, unlisted, cleared }, { store_problem, summary }) {
  const faults = problems.filter((problem) => !problem.by_caller);
  const pastFaults = cleared.filter((problem) => !problem.by_caller);
  const lately = `${counted(refusalsOf(cleared), "request")} failed lately, though the latest were served.`;
  if (faults.length > 0) return ["alarm", `Yes. Callers of ${victimsOf(faults, unlisted)} get no IDs.`];
  if (pastFaults.length > 0) return ["warning", `On and off. ${lately}`];
  if (store_problem) return ["warning", "Not yet, but the database is down."];
  if (summary.with_problem > 0) return ["warning", `Not yet, but ${counted(summary.with_problem, "tag")} cannot be refilled.`];
  if (problems.length > 0) return ["calm", "Some are refused because of what they ask."];
  if (cleared.length > 0) return ["calm", `On and off, because of what they ask. ${lately}`];
  return ["well", "No. This node has refused nobody in the last minute."];
}

/**
 * What is to be done although no caller is refused for it yet.
 * @param {Listing} listing
 * @returns {Line[]}
 */
function precautionsOf({ store_problem, summary: { troubled, advised } }) {
  if (store_problem) {
    const detail = "Do not restart this node, which would lose its buffers. To find the cause, run";
    return [{ tone: "warning", title: "Bring the database back.", detail, command: "leafd doctor" }];
  }
  if (troubled?.problem && !troubled.failing) return [{ tone: "warning", title: `tag ${troubled.name}`, detail: troubled.problem }];
  if (!advised?.advice) return [];
  return [{ tone: "calm", title: `tag ${advised.name}`, detail: "Its callers had to wait. Raise its step:", command: advised.advice }];
}

/**
 * @param {boolean} isStoreDown
 * @param {boolean} isQuiet Whether the banner has nothing else to say.
 */
function showRelief(isStoreDown, isQuiet) {
  if (wasStoreDown && !isStoreDown) storeBackAt = Date.now();
  wasStoreDown = isStoreDown;
  const isNews = isQuiet && Date.now() < storeBackAt + reliefMs;
  write(select("#relief"), isNews ? `The database has been back since ${new Date(storeBackAt).toLocaleTimeString()}.` : "");
}

/**
 * @param {Tone} tone
 * @param {string} text
 */
function showVerdict(tone, text) {
  write(select("#verdict"), text, tone);
  document.body.classList.toggle("unsettled", tone !== "well");
}

/**
 * @param {Status} status
 * @param {Listing} listing
 */
export function showProblems(status, listing) {
  const { store_problem } = listing;
  /** @type {Line[]} */
  const outage = store_problem ? [{ tone: "warning", title: "The database is down; only buffered IDs are served.", detail: store_problem }] : [];
  const [faults, ...others] = linesOf(status.problems, status.unlisted, bannerRoom);
  const banner = [...faults, ...outage, ...others.flat()];
  showLines("#alarm", banner);
  showRelief(outage.length > 0, banner.length === 0);

  /** @type {(line: Line) => Line} */
  const asPast = (line) => ({ ...line, tone: line.tone === "alarm" ? "warning" : "calm", note: line.note && `${line.note} · served again` });
  const [causes, ...lesser] = linesOf(status.problems, status.unlisted, answerRoom);
  showVerdict(...verdictOf(status, listing));
  showLines("#todo", [...causes, ...precautionsOf(listing), ...lesser.flat()]);
  showLines("#cleared", linesOf(status.cleared, 0, bannerRoom).flat().map(asPast));
}

/**
 * @param {string} cause
 * @param {string} shownAt Empty if the page has never had figures.
 */
export function showIgnorance(cause, shownAt) {
  showLines("#alarm", [{ tone: "alarm", title: cause, detail: shownAt && `These figures are old, from ${shownAt}.` }]);
  write(select("#relief"), "");
  showVerdict("", "Unknown, until this page can read the node.");
}
