// Search as you type, with the passages first and the pictures after.
import { $, $$, cancel, load, on, onFiles, pause } from "./common.js";
import { openReader, withValues } from "./reader.js";

const SETTLED_MILLISECONDS = 2000; // A search that has stood this long gets an entry of its own in the history.
const box = () => $("#search [name=q]");
const searchOf = (address) => withValues(address, { chunk: null, typing: null });
let shown = searchOf(location), typed = { words: "", at: 0 }, timer, isSearching = false;

// A picture model is slow, so a search by words asks for the passages first, and then for the whole ranking.
function textFirst(address) {
  const { searchParams } = new URL(address, location);
  return withValues(address, { text_first: searchParams.get("q") && !searchParams.has("json") && 1 });
}

function formAddress() {
  const fields = [...new FormData($("#search"))].filter(([name, value]) => value && !(name === "mode" && value === "hybrid"));
  const query = new URLSearchParams(fields);
  $("#picture").action = `/picture?${query}`; // A search by picture takes the same filters.
  return `/?${query}`;
}

// Fetches a search, and puts these parts of its page in place of ours.
async function show(address, parts, then = () => {}) {
  isSearching = true;
  const page = await load(textFirst(address), "live");
  if (!page) return;
  if (!$("#live", page)) return location.assign(address);
  cancel("reader"); // A passage that is still on its way is for results that have gone.
  then();
  parts.forEach((part) => $(part).replaceWith($(part, page)));
  document.title = page.title;
  shown = searchOf(location);
  isSearching = false;
  if ($("[data-partial]")) addPictures();
}

// The keystrokes of one search share an entry in the history. Any other search adds one, so that Back finds it.
function search(address, isTyping) {
  const words = box().value;
  show(address, ["#live"], () => {
    const goesOn = typed.words && (words.startsWith(typed.words) || typed.words.startsWith(words));
    const isSame = searchOf(address) === shown || (goesOn && Date.now() - typed.at < SETTLED_MILLISECONDS && words !== typed.words);
    history[isSame ? "replaceState" : "pushState"](null, "", address);
    typed = { words: isTyping ? words : "", at: Date.now() };
  });
}

on("input", "#search", (_, { target }) => {
  if (target.type === "file") return target.files.length && $("#picture").submit();
  const isTyping = target === box();
  if (isTyping) $$("#search :is([name=like], [type=hidden][name=picture])").forEach((input) => input.remove());
  const address = withValues(formAddress(), { typing: isTyping && /\p{L}$/u.test(target.value) && 1 });
  cancel("live");
  isSearching = true;
  clearTimeout(timer);
  timer = setTimeout(search, 120, address, isTyping);
});
on("submit", "#search", (_, event) => {
  event.preventDefault();
  clearTimeout(timer);
  search(formAddress(), false);
});
on("click", "a[href^='/?']:not([data-reader])", (link) => (link.href = textFirst(link.href)));
addEventListener("popstate", () => {
  typed.words = "";
  if (searchOf(location) !== shown) show(location.href, ["#search", "#picture", "#live"]);
});

async function addPictures() {
  const page = await load(location.href, "live");
  if (!page || !$("#notes", page)) return; // If the second search failed, the passages stay.
  if ($("#hits") && $("#hits", page)) mergeHits(page);
  else $("#live").replaceWith($("#live", page));
  delete $("#live").dataset.partial;
}

// Cards that are already here stay the same elements, so focus, selected text and the reader's place all survive.
function mergeHits(page) {
  const list = $("#hits"), old = [...list.children], fresh = [...$("#hits", page).children], focused = document.activeElement;
  const holdsUser = (element) => element.contains(focused) || (!getSelection().isCollapsed && getSelection().containsNode(element, true));
  const current = $(".hit[aria-current]"), isChosen = !current || list.dataset.chosen || holdsUser(current) || holdsUser($("page-reader"));
  const cards = fresh.map((card) => old.find((each) => each.dataset.chunk === card.dataset.chunk) ?? card);
  const best = cards[fresh.findIndex((card) => card.matches("[aria-current]"))];
  cards.push(...old.filter((card) => !cards.includes(card) && (holdsUser(card) || (isChosen && card === current))));
  const anchor = scrollY && old.find((card) => cards.includes(card) && card.getBoundingClientRect().bottom > 0);
  const top = anchor && anchor.getBoundingClientRect().top;

  old.filter((card) => !cards.includes(card)).forEach((card) => card.remove());
  cards.forEach((card, at) => list.children[at] === card || list.insertBefore(card, list.children[at] ?? null));
  markCurrent((isChosen ? current : best)?.dataset.chunk);
  for (const part of ["[role=status]", "#notes", ".pager"]) if (!holdsUser($(part))) $(part).replaceWith($(part, page));
  if (!isChosen && best !== current) $("page-reader").replaceWith($("page-reader", page));
  if (document.activeElement !== focused) focused.focus({ preventScroll: true });
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

function markCurrent(chunk) {
  $$(".hit").forEach((card) => (card.dataset.chunk === chunk ? card.setAttribute("aria-current", "true") : card.removeAttribute("aria-current")));
}
document.addEventListener("reading", ({ detail: chunk }) => {
  markCurrent(chunk);
  $("#hits")?.setAttribute("data-chosen", "yes");
});

// A click anywhere on a card opens it, unless the click was selecting its text.
on("click", ".hit", (card, { target }) => !target.closest("a") && getSelection().isCollapsed && openReader($(".open", card)));

document.addEventListener("keydown", (event) => {
  const links = $$("a.open"), { target } = event, step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !links.length || !(links.includes(target) || target === box() || target === document.body)) return;
  event.preventDefault();
  const at = links.indexOf(target === document.body ? $("[aria-current] .open") : target);
  const next = links[Math.min(at + step, links.length - 1)];
  (next ?? box()).focus();
  if (next) openReader(next, { covers: false });
});

onFiles(({ files }) => {
  $("#search [type=file]").files = files;
  $("#picture").submit();
});

(async function awaitPictures() {
  while ($("#coming")) {
    await pause(1000);
    const page = await load("/coming", "coming");
    if (page) $("#coming").replaceWith(...page.body.children);
    if (!$("#coming") && $("#notes") && !isSearching) addPictures();
  }
})();

if (new URL(location).searchParams.has("text_first")) {
  history.replaceState(null, "", withValues(location, { text_first: null }));
  shown = searchOf(location);
  if ($("[data-partial]")) addPictures();
}
