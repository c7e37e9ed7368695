// Keeps a page up to date by fetching it again and changing only what differs,
// so that focus, open sections, scrolling and typing stay as they are.
"use strict";

const interval = 2000;
const patience = 10000;
const page = document.getElementById("page");
const stale = document.getElementById("stale");
let shownAt = new Date();
let pressing = false;

// A link or a form that leads elsewhere is another one, lest its target change under the operator's hand.
function keyOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  return `${node.nodeName} ${node.getAttribute("id") ?? node.getAttribute("action") ?? node.getAttribute("href") ?? node.getAttribute("name") ?? ""}`;
}

function patchAttributes(old, fresh) {
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("input, select, textarea") && old === document.activeElement) return;
  patchAttributes(old, fresh);
  const spare = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(keyOf(node))?.shift(), node]);
  for (const left of spare.values()) left.forEach((node) => node.remove());
  let place = old.firstChild;
  for (const [kept, node] of pairs) {
    if (kept) patch(kept, node);
    if (kept && kept === place) place = place.nextSibling;
    else if (kept?.contains(document.activeElement)) {
      // Moving it would take the focus away, so what stands before it moves instead.
      while (place !== kept) {
        place = place.nextSibling;
        old.append(place.previousSibling);
      }
      place = kept.nextSibling;
    } else old.insertBefore(kept ?? node, place);
  }
}

const selecting = () => getSelection().type === "Range" && page.contains(getSelection().anchorNode);

function notLive(why) {
  stale.textContent = `${why} This is how things stood at ${shownAt.toISOString().slice(11, 19)} UTC.`;
}

async function refresh() {
  const response = await fetch(location.href, { headers: { "Millrace-Refresh": "yes" }, signal: AbortSignal.timeout(patience) });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.status === 401) return notLive("You are signed out: reload the page to sign in.");
  if (!response.ok) return notLive(`${fresh.querySelector(".refusal")?.textContent ?? `The hub answers ${response.status}`}.`);
  if (selecting()) return notLive("Updates wait while text is selected.");
  if (pressing) return;
  document.title = fresh.title;
  for (const id of ["sections", "page"]) patch(document.getElementById(id), fresh.getElementById(id));
  shownAt = new Date();
  stale.textContent = "";
}

async function follow() {
  while (page.hasAttribute("data-live")) {
    await new Promise((resolve) => setTimeout(resolve, interval));
    if (!document.hidden) await refresh().catch(() => notLive("The hub cannot be reached."));
  }
}

addEventListener("pointerdown", () => { pressing = true; });
for (const type of ["pointerup", "pointercancel", "pointermove", "blur"]) addEventListener(type, (event) => { pressing = event.buttons > 0; });
addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, select, textarea")) {
    event.preventDefault();
    document.getElementById("search")?.focus();
  }
});
follow();
