// Polls the node, has each part of the page show the outcome, and follows the page's controls.

import { Failure, readNode, TokenRefused, useToken } from "./client.js";
import { count, select, write } from "./display.js";
import { showDriest, showFleet, showSupplies } from "./outlook.js";
import { showIgnorance, showProblems } from "./problems.js";
import { showRows } from "./rows.js";

const pageSize = 50;
const pollMs = 1000;

// The page's URL holds the view, so that it survives a reload and can be shared.
const asked = new URLSearchParams(location.search);
let sort = asked.get("sort") || "attention";
let offset = Math.max(0, parseInt(asked.get("offset") || "") || 0);

let latestPoll = new AbortController();
let shownAt = "";
let isTokenUntried = false;

const search = /** @type {HTMLInputElement} */ (select("#search"));
const token = /** @type {HTMLInputElement} */ (select("#token"));
const sortButtons = Array.from(select("#tags").querySelectorAll("button"));

/** @param {Listing} listing */
function emptyText(listing) {
  if (listing.tags.length > 0) return "";
  if (listing.store_problem) return "No tag can be listed while the database is down.";
  return search.value.trim() ? "No tag matches." : "There are no tags yet. Add one: leafd tag add NAME";
}

/** @param {string} order */
function columnOf(order) {
  return order.replace(/^-/, "");
}

/** @param {Listing} listing */
function showControls(listing) {
  for (const button of sortButtons) {
    const head = /** @type {HTMLElement} */ (button.parentElement);
    head.setAttribute("aria-sort", sort.startsWith("-") ? "descending" : "ascending");
    if (columnOf(button.dataset.sort || "") !== columnOf(sort)) head.removeAttribute("aria-sort");
  }
  write(select("#empty"), emptyText(listing));
  write(select("#position"), `${count(offset + 1)}–${count(offset + listing.tags.length)} of ${count(listing.total)}`);
  select("#pager").hidden = listing.total <= pageSize;
  select("#previous").toggleAttribute("disabled", offset === 0);
  select("#next").toggleAttribute("disabled", offset + pageSize >= listing.total);
}

/**
 * @param {Status} status
 * @param {Listing} listing
 */
function show(status, listing) {
  showProblems(status, listing);
  showDriest(listing);
  showSupplies(listing);
  showFleet(status.nodes);
  showRows(status, listing, search.value.trim());
  showControls(listing);
  shownAt = new Date().toLocaleTimeString();
  document.body.classList.remove("stale");
  select("#figures").hidden = false;
  select("#login").hidden = true;
  isTokenUntried = false;
}

/** @param {unknown} error */
function showFailure(error) {
  document.body.classList.add("stale");
  showIgnorance(error instanceof Failure ? error.message : `This page cannot read the node's reply (${error}).`, shownAt);
  const wasAsking = !select("#login").hidden;
  select("#login").hidden = !(error instanceof TokenRefused);
  if (!wasAsking || isTokenUntried) {
    write(select("#login label"), wasAsking ? "That one was refused too" : "Enter a token");
    token.focus();
  }
  isTokenUntried = false;
}

function view() {
  return new URLSearchParams({ search: search.value.trim(), sort, offset: `${offset}` });
}

async function poll() {
  latestPoll.abort();
  const own = (latestPoll = new AbortController());
  try {
    const [status, listing] = await readNode(`${view()}&limit=${pageSize}`, own, showFailure);
    if (own !== latestPoll) return;
    if (listing.tags.length === 0 && offset > 0) return goTo(0);
    show(status, listing);
  } catch (error) {
    if (own === latestPoll) showFailure(error);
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

/** @param {Event} submission */
function logIn(submission) {
  submission.preventDefault();
  useToken(token.value.trim());
  token.value = "";
  isTokenUntried = true;
  poll();
}

search.value = asked.get("search") || "";
search.addEventListener("input", () => goTo(0));
for (const button of sortButtons) button.addEventListener("click", () => sortBy(button.dataset.sort || ""));
select("#previous").addEventListener("click", () => goTo(offset - pageSize));
select("#next").addEventListener("click", () => goTo(offset + pageSize));
select("#login").addEventListener("submit", logIn);
poll();
