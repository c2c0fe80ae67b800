// Puts text and figures on the page. Users' text goes in as textContent only.

/**
 * @param {string} selector
 * @param {ParentNode} parent
 * @returns {HTMLElement}
 */
export function select(selector, parent = document) {
  return /** @type {HTMLElement} */ (parent.querySelector(selector));
}

/**
 * Leaves equal text alone, so that a selection outlives the next poll.
 * @param {HTMLElement} element
 * @param {string} text
 * @param {Tone} [tone]
 */
export function write(element, text, tone) {
  if (element.textContent !== text) element.textContent = text;
  if (tone !== undefined) element.dataset.tone = tone;
}

/**
 * Gives `parent` a copy of the template for each item, in order. An item keeps its element from one
 * poll to the next, and only elements that are out of place are moved. A table's head stays.
 * @template Item
 * @param {HTMLElement} parent
 * @param {string} template
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 * @param {(element: HTMLElement, item: Item) => void} show
 */
export function fill(parent, template, items, keyOf, show) {
  const { content } = /** @type {HTMLTemplateElement} */ (select(template));
  const children = /** @type {HTMLElement[]} */ (Array.from(parent.children));
  const unused = new Map(children.filter((child) => child.tagName !== "THEAD").map((child) => [child.dataset.key, child]));
  /** @type {?Element} */
  let last = parent.querySelector("thead");
  for (const item of items) {
    const key = keyOf(item);
    const element = unused.get(key) || select("*", document.importNode(content, true));
    unused.delete(key);
    element.dataset.key = key;
    const place = last ? last.nextElementSibling : parent.firstElementChild;
    if (place !== element) parent.insertBefore(element, place);
    show(element, item);
    last = element;
  }
  for (const element of unused.values()) element.remove();
  parent.hidden = items.length === 0;
}

/**
 * @param {HTMLElement} link
 * @param {string} name
 */
export function linkToRow(link, name) {
  write(link, name);
  link.setAttribute("href", `?${new URLSearchParams({ search: name })}`);
}

/** @param {number | string} value A string may hold more digits than a number can. */
export function count(value) {
  return (typeof value === "string" ? BigInt(value) : Math.round(value)).toLocaleString("en");
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number} rate */
export function perSecond(rate) {
  return rate > 0 && rate < 0.95 ? rate.toPrecision(1) : count(rate);
}

/** @param {?number} seconds */
export function duration(seconds) {
  const year = 365 * 86400;
  if (seconds === null) return "–";
  if (seconds > 100 * year) return "over 100 years";
  /** @type {[string, number][]} */
  const units = [["years", year], ["days", 86400], ["h", 3600], ["min", 60]];
  const [unit, size] = units.find(([, each]) => seconds >= 2 * each) || ["s", 1];
  return seconds < 1 ? "under 1 s" : `${count(seconds / size)} ${unit}`;
}

/** @param {string} clause As the node words a cause or a remedy. */
export function sentence(clause) {
  return `${clause.charAt(0).toUpperCase()}${clause.slice(1)}.`;
}

/** @param {string} scheme */
export function kindOf(scheme) {
  return scheme === "segment" ? "tag" : scheme;
}
