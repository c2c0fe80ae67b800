// Polls /api/tags and keeps the page up to date. Users' text goes in as textContent only.

/**
 * @typedef {{first: string, last: string, count: number, left: number}} IdRange
 * @typedef {{name: string, step: number, strict_order: boolean, id_limit: ?string,
 *   headroom: string, range_size: number, active: ?IdRange, standby: ?IdRange, buffered: number,
 *   waits: number, errors: number, rate: number, seconds_buffered: ?number,
 *   seconds_to_limit: ?number, failing: boolean, problem: ?string, advice: ?string}} Tag
 * @typedef {{name: string, issued: number, worker_id: ?number, problem: ?string}} Scheme
 * @typedef {{rate: number, failing: number, with_problem: number, troubled: ?Tag, busiest: ?Tag,
 *   driest: ?Tag, advised: ?Tag}} Summary
 * @typedef {{store_problem: ?string, schemes: Scheme[], summary: Summary, total: number,
 *   tags: Tag[]}} Listing
 * @typedef {{element: HTMLElement, issued: number, seconds: number, rates: number[]}} Row
 */

const pageSize = 50;
const pollMs = 1000;
const chartPoints = 60;
const lowSeconds = 10;

// The page's URL holds the view, so that it survives a reload and can be shared.
const asked = new URLSearchParams(location.search);
let sort = asked.get("sort") || "attention";
let offset = Math.max(0, parseInt(asked.get("offset") || "") || 0);

/** @type {Map<string, Row>} */
let rows = new Map();
/** @type {Map<string, Row>} */
let schemeRows = new Map();
let latestPoll = 0;
let shownAt = "";
let wasStoreDown = false;

/**
 * @param {string} selector
 * @param {ParentNode} parent
 * @returns {HTMLElement}
 */
function select(selector, parent = document) {
  return /** @type {HTMLElement} */ (parent.querySelector(selector));
}

const search = /** @type {HTMLInputElement} */ (select("#search"));
const sortButtons = Array.from(select("#tags").querySelectorAll("button"));

/**
 * Leaves equal text alone, so that a selection outlives the next poll.
 * @param {HTMLElement} element
 * @param {string} text
 */
function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {number} value */
function count(value) {
  return Math.round(value).toLocaleString("en");
}

/** @param {number} value */
function tagCount(value) {
  return value === 1 ? "1 tag" : `${count(value)} tags`;
}

/** @param {?number} seconds */
function duration(seconds) {
  if (seconds === null) return "–";
  /** @type {[string, number][]} */
  const units = [["years", 365 * 86400], ["days", 86400], ["h", 3600], ["min", 60]];
  const [unit, size] = units.find(([, each]) => seconds >= 2 * each) || ["s", 1];
  return seconds < 1 ? "under 1 s" : `${count(seconds / size)} ${unit}`;
}

/** @param {Tag} tag */
function isDry(tag) {
  return tag.failing && tag.buffered === 0 && !tag.strict_order;
}

/** @param {Tag} tag */
function isLow(tag) {
  return tag.seconds_buffered !== null && tag.seconds_buffered < lowSeconds;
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
 * @param {Row} row
 * @param {number} rate
 */
function showRate(row, rate) {
  row.rates = [...row.rates, rate].slice(-chartPoints);
  write(select(".rate", row.element), count(rate));
  const top = Math.max(1, ...row.rates);
  const left = chartPoints - row.rates.length;
  const points = row.rates.map((each, i) => `${left + i},${20 - (20 * each) / top}`);
  select("polyline", row.element).setAttribute("points", points.join(" "));
}

/**
 * @param {string} selector
 * @returns {Row}
 */
function rowFromTemplate(selector) {
  const template = /** @type {HTMLTemplateElement} */ (select(selector));
  const element = select("tbody", document.importNode(template.content, true));
  return { element, issued: 0, seconds: 0, rates: [] };
}

/** @param {Scheme} scheme */
function showScheme(scheme) {
  const row = schemeRows.get(scheme.name) || rowFromTemplate("#scheme");
  const seconds = performance.now() / 1000;
  if (row.seconds > 0) showRate(row, Math.max(0, scheme.issued - row.issued) / (seconds - row.seconds));
  row.issued = scheme.issued;
  row.seconds = seconds;
  write(select(".name", row.element), scheme.name);
  write(select(".worker", row.element), scheme.worker_id === null ? "–" : `${scheme.worker_id}`);
  write(select(".issued", row.element), count(scheme.issued));
  write(select(".problem td", row.element), scheme.problem || "");
  select(".problem", row.element).hidden = !scheme.problem;
  return row;
}

/** @param {Tag} tag */
function stateOf(tag) {
  if (tag.failing) return "Failing";
  if (tag.problem) return "At risk";
  return tag.rate > 0 ? "Serving" : "Idle";
}

/** @param {Tag} tag */
function showTag(tag) {
  const row = rows.get(tag.name) || rowFromTemplate("#tag");
  /** @param {string} selector */
  const part = (selector) => select(selector, row.element);
  const size = tag.range_size > 0 ? count(tag.range_size) : "–";
  const idsLeft = `${count(Number(tag.headroom) + tag.buffered)} IDs`;
  const limit = tag.seconds_to_limit === null ? idsLeft : duration(tag.seconds_to_limit);

  showRate(row, tag.rate);
  showRange(part(".active"), tag.active);
  showRange(part(".standby"), tag.standby);
  write(part(".name"), tag.name);
  write(part(".state"), stateOf(tag));
  part(".state").classList.toggle("low", tag.failing || tag.problem !== null);
  write(part(".step"), tag.strict_order ? "strict order" : `${count(tag.step)} / ${size}`);
  write(part(".lasts"), isDry(tag) ? "dry" : duration(tag.seconds_buffered));
  part(".lasts").classList.toggle("low", isLow(tag));
  write(part(".waits"), count(tag.waits));
  write(part(".errors"), count(tag.errors));
  write(part(".limit"), tag.id_limit === null ? "no limit" : limit);
  part(".limit").title = `${idsLeft} left`;
  write(part(".problem td"), tag.problem || "");
  part(".problem").hidden = !tag.problem;
  write(part(".advice code"), tag.advice || "");
  part(".advice").hidden = !tag.advice;
  return row;
}

/**
 * Fills in one of the four answers.
 * @param {string} selector
 * @param {?Tag} tag
 * @param {string} text
 */
function answer(selector, tag, text, isAlarming = false) {
  const link = select(`${selector} a`);
  write(link, tag ? tag.name : "");
  link.setAttribute("href", `?${new URLSearchParams({ search: tag ? tag.name : "" })}`);
  write(select(`${selector} span`), text);
  select(selector).classList.toggle("low", isAlarming);
}

/** @param {Listing} listing */
function showFailures({ summary, schemes, store_problem }) {
  const failures = schemes.filter((scheme) => scheme.problem).map((scheme) => `The scheme ${scheme.name} is down.`);
  if (summary.failing > 0) {
    failures.unshift(`Callers of ${tagCount(summary.failing)} get no IDs.`);
  } else if (summary.with_problem > 0) {
    failures.unshift(`${tagCount(summary.with_problem)} cannot be refilled.`);
  } else if (store_problem) {
    failures.unshift("Not yet, but the database is down.");
  }
  answer("#failing", summary.troubled, failures.join(" ") || "No.", failures.length > 0);
}

/** @param {Listing} listing */
function showTodo({ summary: { troubled, advised }, schemes, store_problem }) {
  const brokenScheme = schemes.find((scheme) => scheme.problem);
  let command = "";
  if (store_problem) {
    answer("#todo", null, "Bring the database back. Do not restart this node, which would lose its buffers.");
    command = "leafd doctor";
  } else if (troubled && troubled.problem) {
    answer("#todo", troubled, troubled.problem);
  } else if (brokenScheme) {
    answer("#todo", null, `${brokenScheme.name}: ${brokenScheme.problem}`);
  } else if (advised) {
    answer("#todo", advised, "Its callers had to wait. Raise its step:");
    command = advised.advice || "";
  } else {
    answer("#todo", troubled, troubled ? "Its refills are too slow. Check the database." : "Nothing.");
  }
  write(select("#todo code"), command);
}

/** @param {Listing} listing */
function showSummary(listing) {
  const { busiest, driest, rate } = listing.summary;
  const idle = "No tag is in use.";
  showFailures(listing);
  answer("#busiest", busiest, busiest ? `${count(busiest.rate)} of ${count(rate)} IDs a second` : idle);
  if (driest) {
    const lasts = `${duration(driest.seconds_buffered)} without the database`;
    answer("#driest", driest, isDry(driest) ? "It is dry." : lasts, isLow(driest));
  } else {
    answer("#driest", null, "No buffer is in use.");
  }
  showTodo(listing);
  select("#summary").hidden = false;
}

/** @param {?string} problem */
function showStore(problem) {
  write(select("#alarm"), problem ? `The database is down; only buffered IDs are served. ${problem}` : "");
  if (wasStoreDown !== Boolean(problem)) {
    write(select("#relief"), problem ? "" : `The database has been back since ${shownAt}.`);
  }
  wasStoreDown = Boolean(problem);
}

/** @param {Listing} listing */
function emptyText(listing) {
  if (listing.tags.length > 0 || listing.store_problem) return "";
  return search.value.trim() ? "No tag matches." : "There are no tags yet. Add one: leafd tag add NAME";
}

/**
 * It moves only the rows that are out of place, and never the head, which may have the focus.
 * @param {HTMLElement} table
 * @param {Map<string, Row>} shown
 */
function fill(table, shown) {
  let last = select("thead", table);
  for (const { element } of shown.values()) {
    if (last.nextElementSibling !== element) last.after(element);
    last = element;
  }
  while (last.nextElementSibling) last.nextElementSibling.remove();
  table.hidden = shown.size === 0;
}

/** @param {string} order */
function columnOf(order) {
  return order.replace(/^-/, "");
}

/** @param {Listing} listing */
function show(listing) {
  shownAt = new Date().toLocaleTimeString();
  rows = new Map(listing.tags.map((tag) => [tag.name, showTag(tag)]));
  schemeRows = new Map(listing.schemes.map((scheme) => [scheme.name, showScheme(scheme)]));
  fill(select("#tags"), rows);
  fill(select("#schemes"), schemeRows);
  showSummary(listing);
  showStore(listing.store_problem);

  for (const button of sortButtons) {
    const head = /** @type {HTMLElement} */ (button.parentElement);
    head.setAttribute("aria-sort", sort.startsWith("-") ? "descending" : "ascending");
    if (columnOf(button.dataset.sort || "") !== columnOf(sort)) head.removeAttribute("aria-sort");
  }
  write(select("#empty"), emptyText(listing));
  write(select("#position"), `${count(offset + 1)}–${count(offset + rows.size)} of ${count(listing.total)}`);
  select("#pager").hidden = listing.total <= pageSize;
  select("#previous").toggleAttribute("disabled", offset === 0);
  select("#next").toggleAttribute("disabled", offset + pageSize >= listing.total);
}

function view() {
  return new URLSearchParams({ search: search.value.trim(), sort, offset: `${offset}` });
}

/** @returns {Promise<Listing | string>} The listing, or why there is none. */
async function fetchListing() {
  // Not relative to the page's own URL: fetch() refuses one that holds a password.
  const url = new URL(`api/tags?${view()}&limit=${pageSize}`, location.origin + location.pathname);
  const timeout = new AbortController();
  setTimeout(() => timeout.abort(), 5 * pollMs);
  try {
    const reply = await fetch(String(url), { signal: timeout.signal });
    if (reply.ok) return await reply.json();
    if (reply.status === 401) return "The token was refused. Reload the page to enter another.";
    const isOwn = reply.headers.get("Content-Type") === "application/problem+json";
    if (isOwn) return `This node refused: ${(await reply.json()).detail}.`;
    return `This node does not answer; a proxy answered ${reply.status} in its place.`;
  } catch {
    return "This node does not answer.";
  }
}

async function poll() {
  const own = ++latestPoll;
  const listing = await fetchListing();
  if (own !== latestPoll) return;

  document.body.classList.toggle("stale", typeof listing === "string");
  if (typeof listing === "string") {
    write(select("#alarm"), shownAt ? `${listing} These figures are old, from ${shownAt}.` : listing);
    write(select("#relief"), "");
  } else if (listing.tags.length === 0 && offset > 0) {
    return goTo(0);
  } else {
    show(listing);
  }
  setTimeout(() => own === latestPoll && poll(), pollMs);
}

/** @param {number} newOffset */
function goTo(newOffset) {
  offset = Math.max(0, newOffset);
  poll();
  history.replaceState(null, "", `?${view()}`);
}

/** @param {string} usual The order that a column's first click gives. A second click reverses it. */
function sortBy(usual) {
  const reversed = usual.startsWith("-") ? columnOf(usual) : `-${usual}`;
  sort = sort === usual ? reversed : usual;
  goTo(0);
}

search.value = asked.get("search") || "";
search.addEventListener("input", () => goTo(0));
for (const button of sortButtons) button.addEventListener("click", () => sortBy(button.dataset.sort || ""));
select("#previous").addEventListener("click", () => goTo(offset - pageSize));
select("#next").addEventListener("click", () => goTo(offset + pageSize));
poll();
