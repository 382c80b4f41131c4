// Conveniences only: every page works without this file.
const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];

// Scrolls the source pane, and not the page, to its mark.
function showMark() {
  const pane = $(".evidence"), mark = $(".evidence :target") || $(".evidence [id^=mark]");
  if (!mark) return;
  const scroll = () => (pane.scrollTop += mark.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 3);
  scroll();
  $$(".evidence img").forEach((image) => image.addEventListener("load", scroll));
}

// Each request for a part of the page takes a turn, and a reply is dropped if a later turn has been taken.
const turns = { "#live": 0, ".evidence": 0 };
async function load(url, part) {
  const mine = ++turns[part];
  const text = await fetch(url).then((reply) => reply.text(), () => "");
  return mine === turns[part] ? new DOMParser().parseFromString(text, "text/html") : null;
}

// Fetches a page and puts one part of it in place of ours. The address bar then shows `address`.
async function swap(url, part = "#live", address = url) {
  const page = await load(url, part);
  if (!page) return false;
  if (!$(part, page)) return location.assign(address);
  $(part).replaceWith($(part, page));
  turns[".evidence"]++; // A source that is still on its way is for results that have gone.
  document.title = page.title || document.title;
  history.replaceState(null, "", address);
  showMark();
  return true;
}

// A picture model is slow, so a search by words asks for the passages first, and then for the whole ranking.
function textFirst(address) {
  const url = new URL(address, location);
  if (url.searchParams.get("q") && !url.searchParams.has("json")) url.searchParams.set("text_first", 1);
  return url.href;
}

async function addPictures() {
  const page = await load(location.href, "#live");
  if (!page || !$("#notes", page)) return; // If the second search failed, the passages stay.
  if ($("#hits") && $("#hits", page)) mergeHits(page);
  else $("#live").replaceWith($("#live", page));
  delete $("#live").dataset.partial;
}

// Cards that are already here stay the same elements, so focus, selected text and the reader's place all survive.
function mergeHits(page) {
  const list = $("#hits"), old = [...list.children], fresh = [...$("#hits", page).children], focused = document.activeElement;
  const holdsUser = (element) => element.contains(focused) || (!getSelection().isCollapsed && getSelection().containsNode(element, true));
  const current = $(".hit[aria-current]"), isChosen = list.dataset.chosen || holdsUser(current) || holdsUser($(".evidence"));
  const cards = fresh.map((card) => old.find((each) => each.dataset.chunk === card.dataset.chunk) ?? card);
  const best = cards[fresh.findIndex((card) => card.matches("[aria-current]"))];
  cards.push(...old.filter((card) => !cards.includes(card) && (holdsUser(card) || (isChosen && card === current))));
  const anchor = scrollY && old.find((card) => cards.includes(card) && card.getBoundingClientRect().bottom > 0);
  const top = anchor && anchor.getBoundingClientRect().top;

  old.filter((card) => !cards.includes(card)).forEach((card) => card.remove());
  cards.forEach((card, at) => list.children[at] === card || list.insertBefore(card, list.children[at] ?? null));
  markCurrent(isChosen ? current : best);
  $("[role=status]").firstChild.replaceWith($("[role=status]", page).firstChild);
  for (const part of ["#notes", ".pager"]) if (!holdsUser($(part))) $(part).replaceWith($(part, page));
  if (!isChosen && best !== current) {
    $(".evidence").replaceWith($(".evidence", page));
    showMark();
  }
  if (document.activeElement !== focused) focused.focus({ preventScroll: true });
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

let typing, isSearching = false;
function searchAddress() {
  const query = new URLSearchParams([...new FormData($("#search"))].filter(([name, value]) => value && value !== "hybrid"));
  $("#picture").action = "/picture?" + query; // A search by picture takes the same filters.
  return "/?" + query;
}
$("#search")?.addEventListener("input", ({ target }) => {
  if (target.type === "file") return;
  if (target.name === "q") $$("#search [type=hidden]").forEach((input) => input.remove());
  const address = searchAddress() + (target.name === "q" && /\p{L}$/u.test(target.value) ? "&typing=1" : "");
  turns["#live"]++;
  isSearching = true;
  clearTimeout(typing);
  typing = setTimeout(async () => {
    if (!(await swap(textFirst(address), "#live", address))) return;
    isSearching = false;
    if ($("[data-partial]")) addPictures();
  }, 120);
});
$("#search")?.addEventListener("submit", (event) => {
  event.preventDefault();
  clearTimeout(typing);
  turns["#live"]++;
  location.assign(textFirst(searchAddress()));
});
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[href^='/?']:not(.open)");
  if (link) link.href = textFirst(link.href);
});

function markCurrent(card) {
  $$(".hit").forEach((hit) => (hit === card ? hit.setAttribute("aria-current", "true") : hit.removeAttribute("aria-current")));
}

function select(link) {
  const card = link.closest(".hit");
  markCurrent(card);
  $("#hits").dataset.chosen = "yes";
  return swap("/chunks/" + card.dataset.chunk, ".evidence", link.href.split("#")[0]);
}

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a.open");
  if (!link || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  if ((await select(link)) && getComputedStyle($(".evidence")).position !== "sticky") $(".evidence").scrollIntoView();
});

document.addEventListener("keydown", (event) => {
  const box = $("input[type=search]"), links = $$("a.open"), at = links.indexOf(event.target);
  if (event.key === "/" && box && !event.target.matches("input, select")) {
    event.preventDefault();
    box.select();
  } else if (/^Arrow(Down|Up)$/.test(event.key) && links.length && (at >= 0 || event.target === box)) {
    event.preventDefault();
    const next = links[Math.min(at + (event.key === "ArrowDown" ? 1 : -1), links.length - 1)];
    (next || box).focus();
    if (next) select(next);
  }
});

// Files that are dropped, pasted or chosen go to the page's one form that takes them.
const dropForm = $("form[data-drop]");
if (dropForm) {
  const input = [...dropForm.elements].find((element) => element.type === "file");
  const send = (files) => {
    input.files = files;
    const size = [...files].reduce((sum, file) => sum + file.size, 0);
    input.setCustomValidity(size > (dropForm.dataset.limit ?? Infinity) ? "That is over the limit. Add fewer at a time." : "");
    dropForm.requestSubmit();
  };
  const take = (event, files) => {
    document.body.classList.remove("dropping");
    if (!files.length) return;
    event.preventDefault();
    send(files);
  };
  input.addEventListener("change", () => input.files.length && send(input.files));
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  document.addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  document.addEventListener("drop", (event) => take(event, event.dataTransfer.files));
  document.addEventListener("paste", (event) => take(event, event.clipboardData.files));
}

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

(async function followProgress() {
  while ($("#live[data-busy]")) {
    await pause(400);
    await swap(location.href);
  }
})();

(async function awaitPictures() {
  while ($("#coming")) {
    await pause(1000);
    const reply = await fetch("/coming").catch(() => null);
    if (!reply?.ok) continue;
    $("#coming").outerHTML = await reply.text();
    if (!$("#coming") && $("#notes") && !isSearching) addPictures();
  }
})();

const here = new URL(location);
if (here.searchParams.has("text_first")) {
  here.searchParams.delete("text_first");
  history.replaceState(null, "", here);
  if ($("[data-partial]")) addPictures();
}
showMark();
