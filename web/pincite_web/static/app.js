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

// Fetches a page and puts one part of it in place of ours. A reply that has been overtaken is dropped.
let latest = 0;
async function swap(url, part = "#live") {
  const mine = ++latest;
  const text = await fetch(url).then((reply) => reply.text(), () => "");
  if (mine !== latest) return false;
  const page = new DOMParser().parseFromString(text, "text/html");
  if (!$(part, page)) return location.assign(url);
  $(part).replaceWith($(part, page));
  document.title = page.title;
  history.replaceState(null, "", url);
  showMark();
  return true;
}

let typing;
$("#search")?.addEventListener("input", ({ target }) => {
  if (target.type === "file") return;
  clearTimeout(typing);
  const fields = [...new FormData($("#search"))].filter(([name, value]) => value && value !== "hybrid");
  typing = setTimeout(() => swap("/?" + new URLSearchParams(fields)), 120);
});

function select(link) {
  $$(".hit").forEach((hit) => (hit.contains(link) ? hit.setAttribute("aria-current", "true") : hit.removeAttribute("aria-current")));
  return swap(link.href.split("#")[0], ".evidence");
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

(async function followProgress() {
  while ($("#live[data-busy]")) {
    await new Promise((resolve) => setTimeout(resolve, 400));
    await swap(location.href);
  }
})();
showMark();
