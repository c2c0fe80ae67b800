// Polls /api/tags and keeps the table up to date. Users' text goes in as textContent only.

/**
 * @typedef {{first: string, last: string, count: number, left: number}} IdRange
 * @typedef {{name: string, step: number, strict_order: boolean, id_limit: ?string,
 *   headroom: string, range_size: number, active: ?IdRange, standby: ?IdRange, buffered: number,
 *   issued: number, waits: number, errors: number, problem: ?string, advice: ?string}} Tag
 * @typedef {{name: string, issued: number, worker_id: ?number, problem: ?string}} Scheme
 * @typedef {{store_problem: ?string, schemes: Scheme[], total: number, tags: Tag[]}} Listing
 * @typedef {{element: HTMLElement, issued: number, seconds: number, rates: number[]}} Row
 */

const pageSize = 50;
const pollMs = 1000;
const chartPoints = 60;
const pointsInForecast = 10;

/** @type {Map<string, Row>} */
let rows = new Map();
/** @type {Map<string, Row>} */
let schemeRows = new Map();
let offset = 0;
let latestPoll = 0;

/**
 * @param {string} selector
 * @param {ParentNode} parent
 * @returns {HTMLElement}
 */
function select(selector, parent = document) {
  return /** @type {HTMLElement} */ (parent.querySelector(selector));
}

const search = /** @type {HTMLInputElement} */ (select("#search"));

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

/**
 * @param {number} ids
 * @param {number} rate
 */
function timeFor(ids, rate) {
  if (!(rate > 0)) return "–";
  /** @type {[string, number][]} */
  const units = [["years", 365 * 86400], ["days", 86400], ["h", 3600], ["min", 60]];
  const [unit, seconds] = units.find(([, size]) => ids / rate >= 2 * size) || ["s", 1];
  return `${count(ids / rate / seconds)} ${unit}`;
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
 * Charts the rate, and returns its recent mean.
 * @param {Row} row
 * @param {Tag | Scheme} tag
 */
function showRate(row, tag) {
  const seconds = performance.now() / 1000;
  if (row.seconds > 0) {
    row.rates.push(Math.max(0, tag.issued - row.issued) / (seconds - row.seconds));
    row.rates = row.rates.slice(-chartPoints);
    write(select(".rate", row.element), count(row.rates[row.rates.length - 1]));
  }
  row.issued = tag.issued;
  row.seconds = seconds;

  const top = Math.max(1, ...row.rates);
  const left = chartPoints - row.rates.length;
  const points = row.rates.map((rate, i) => `${left + i},${20 - (20 * rate) / top}`);
  select("polyline", row.element).setAttribute("points", points.join(" "));
  const recent = row.rates.slice(-pointsInForecast);
  return recent.reduce((sum, rate) => sum + rate, 0) / recent.length;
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
  showRate(row, scheme);
  write(select(".name", row.element), scheme.name);
  write(select(".worker", row.element), scheme.worker_id === null ? "–" : `${scheme.worker_id}`);
  write(select(".issued", row.element), count(scheme.issued));
  write(select(".problem td", row.element), scheme.problem || "");
  select(".problem", row.element).hidden = !scheme.problem;
  return row;
}

/** @param {Tag} tag */
function showTag(tag) {
  const row = rows.get(tag.name) || rowFromTemplate("#tag");
  /** @param {string} selector */
  const part = (selector) => select(selector, row.element);
  const rate = showRate(row, tag);
  const size = tag.range_size > 0 ? count(tag.range_size) : "–";
  const idsLeft = Number(tag.headroom) + tag.buffered;

  showRange(part(".active"), tag.active);
  showRange(part(".standby"), tag.standby);
  write(part(".name"), tag.name);
  write(part(".step"), tag.strict_order ? "strict order" : `${count(tag.step)} / ${size}`);
  write(part(".lasts"), timeFor(tag.buffered, rate));
  part(".lasts").classList.toggle("low", tag.buffered < 10 * rate && !tag.strict_order);
  write(part(".waits"), count(tag.waits));
  write(part(".errors"), count(tag.errors));
  write(part(".limit"), tag.id_limit === null ? "no limit" : timeFor(idsLeft, rate));
  part(".limit").title = `${count(idsLeft)} IDs left`;
  write(part(".problem td"), tag.problem || "");
  part(".problem").hidden = !tag.problem;
  write(part(".advice code"), tag.advice || "");
  part(".advice").hidden = !tag.advice;
  return row;
}

/** @param {Listing} listing */
function emptyText(listing) {
  if (listing.tags.length > 0 || listing.store_problem) return "";
  return search.value ? "No tag matches." : "There are no tags yet. Add one: leafd tag add NAME";
}

/**
 * @param {HTMLElement} table
 * @param {Map<string, Row>} shown
 */
function fill(table, shown) {
  const wanted = [select("thead", table), ...[...shown.values()].map((row) => row.element)];
  if (wanted.length !== table.children.length || wanted.some((e, i) => e !== table.children[i])) {
    table.replaceChildren(...wanted);
  }
  table.hidden = shown.size === 0;
}

/** @param {Listing} listing */
function show(listing) {
  rows = new Map(listing.tags.map((tag) => [tag.name, showTag(tag)]));
  schemeRows = new Map(listing.schemes.map((scheme) => [scheme.name, showScheme(scheme)]));
  fill(select("#tags"), rows);
  fill(select("#schemes"), schemeRows);

  const problem = listing.store_problem;
  write(select("#alarm"), problem ? `The database is down; only buffered IDs are served. ${problem}` : "");
  write(select("#empty"), emptyText(listing));
  write(select("#position"), `${count(offset + 1)}–${count(offset + rows.size)} of ${count(listing.total)}`);
  select("#pager").hidden = listing.total <= pageSize;
  select("#previous").toggleAttribute("disabled", offset === 0);
  select("#next").toggleAttribute("disabled", offset + pageSize >= listing.total);
}

/** @returns {Promise<Listing>} */
async function fetchListing() {
  // Not relative to the page's own URL: fetch() refuses one that holds a password.
  const url = new URL("api/tags", location.origin + location.pathname);
  url.search = String(new URLSearchParams({ search: search.value, offset: `${offset}`, limit: `${pageSize}` }));
  const timeout = new AbortController();
  setTimeout(() => timeout.abort(), 5 * pollMs);
  const reply = await fetch(String(url), { signal: timeout.signal });
  if (!reply.ok) throw new Error((await reply.json()).detail);
  return reply.json();
}

/** @param {number} newOffset */
async function poll(newOffset) {
  offset = Math.max(0, newOffset);
  const own = ++latestPoll;
  const answer = await fetchListing().catch((/** @type {Error} */ failure) => failure);
  if (own !== latestPoll) return;

  if (answer instanceof Error) {
    write(select("#alarm"), `This node does not answer, so these figures are old. ${answer.message}`);
  } else if (answer.tags.length === 0 && offset > 0) {
    offset = 0;
  } else {
    show(answer);
  }
  setTimeout(() => own === latestPoll && poll(offset), pollMs);
}

search.value = new URLSearchParams(location.search).get("search") || "";
search.addEventListener("input", () => poll(0));
select("#previous").addEventListener("click", () => poll(offset - pageSize));
select("#next").addEventListener("click", () => poll(offset + pageSize));
poll(0);
