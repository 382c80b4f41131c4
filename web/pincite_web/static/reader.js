// The reader: it fetches sheets as they come into view, zooms, and copies with a citation.
import { $, $$, load, on } from "./common.js";

const ZOOMS = [0.5, 0.75, 1, 1.25, 1.5, 2, 3], MOST_SHEETS = 40;
const isNarrow = matchMedia("(max-width: 56rem)"); // reader.css has the same width.
let zoom = null; // Once the user has zoomed, the next document opens at the same size.

class PageReader extends HTMLElement {
  connectedCallback() {
    this.sheets = $(".sheets", this);
    this.number = +this.sheets.firstElementChild.dataset.number;
    this.sheets.addEventListener("scroll", () => this.scrolled());
    this.sheets.addEventListener("load", () => this.isAtMark && this.showMark(), true); // A figure has taken its room.
    for (const type of ["wheel", "pointerdown", "keydown"]) this.addEventListener(type, () => (this.isAtMark = false), { passive: true });
    this.start();
  }

  // On a phone a reader is hidden until it is asked for, and has nothing to measure until then.
  start() {
    if (!this.offsetWidth) return;
    this.setZoom(zoom ?? (isNarrow.matches && $(".page #mark", this) ? 2 : 1));
    this.showMark();
    this.fill();
  }

  showMark() {
    const mark = $(".exact", this) ?? $("mark.quote", this) ?? $("#mark mark", this) ?? $("#mark", this);
    this.isAtMark = Boolean(mark);
    if (!mark) return;
    for (const pane of [mark.closest(".wide"), this.sheets].filter(Boolean)) {
      const box = mark.getBoundingClientRect(), frame = pane.getBoundingClientRect();
      pane.scrollBy(box.left - frame.left - Math.max((frame.width - box.width) / 2, 12), box.top - frame.top - frame.height / 3);
    }
  }

  setZoom(size) {
    const pane = this.sheets, middle = (pane.scrollTop + pane.clientHeight / 2) / pane.scrollHeight;
    this.zoom = size;
    this.style.setProperty("--zoom", size);
    this.sharpen();
    $("output", this).value = `${size * 100}%`;
    pane.scrollTo((pane.scrollWidth - pane.clientWidth) / 2, middle * pane.scrollHeight - pane.clientHeight / 2);
  }

  sharpen() {
    if (this.sheets.clientWidth * this.zoom * devicePixelRatio < 1300) return;
    $$(".page img[src*='size=normal']", this).forEach((image) => (image.src = image.src.replace("size=normal", "size=large")));
  }

  async fetchSheet(number) {
    const page = await load(this.dataset.sheets.replace("{}", number), "sheets");
    return page && this.isConnected && $(".sheet", page);
  }

  // Keeps a screenful of sheets ready below and above the ones in view.
  async fill() {
    const pane = this.sheets;
    while (!this.isFetching && this.isConnected) {
      const first = pane.firstElementChild, last = pane.lastElementChild;
      const needsNext = +last.dataset.number < +this.dataset.last && pane.scrollHeight - pane.scrollTop < 2 * pane.clientHeight;
      if (!needsNext && !(+first.dataset.number > 1 && pane.scrollTop < pane.clientHeight)) return;
      this.isFetching = true;
      const sheet = await this.fetchSheet(needsNext ? +last.dataset.number + 1 : first.dataset.number - 1);
      if (!sheet) return; // A jump to another page has taken over.
      this.isFetching = false;
      const anchor = needsNext ? last : first, top = anchor.getBoundingClientRect().top;
      needsNext ? last.after(sheet) : first.before(sheet);
      if (pane.children.length > MOST_SHEETS) (needsNext ? first : last).remove();
      pane.scrollTop += anchor.getBoundingClientRect().top - top;
      this.sharpen();
      if (this.isAtMark) this.showMark();
    }
  }

  // The page that counts as open is the one that was asked for while it is in view, and else the one a third down.
  scrolled() {
    const frame = this.sheets.getBoundingClientRect(), line = frame.top + frame.height / 3 + 2;
    const atLine = [...this.sheets.children].find((sheet) => sheet.getBoundingClientRect().bottom > line);
    const open = $(`[data-number="${this.number}"]`, this)?.getBoundingClientRect();
    if (atLine && !(open && open.top >= frame.top - 2 && open.bottom <= frame.bottom + 2)) this.setNumber(+atLine.dataset.number);
    this.fill();
  }

  setNumber(number) {
    this.number = number;
    $$("[name=page]", this).forEach((box) => (box.value = number));
    $$("[data-original]", this).forEach((link) => (link.hash = `page=${number}`));
    $$("[data-keeps-page]").forEach((link) => (link.href = withValues(link.href, { page: number, chunk: null })));
  }

  async turnTo(number) {
    if (number < 1 || number > this.dataset.last) return;
    this.isAtMark = false;
    this.setNumber(number);
    let sheet = $(`[data-number="${number}"]`, this);
    if (!sheet) {
      this.isFetching = true;
      if (!(sheet = await this.fetchSheet(number))) return;
      this.isFetching = false;
      this.sheets.replaceChildren(sheet);
      this.sharpen();
    }
    this.sheets.scrollTop += sheet.getBoundingClientRect().top - this.sheets.getBoundingClientRect().top;
    if (this.closest(".document")) history.replaceState(null, "", withValues(location, { page: number, chunk: null }));
    this.fill();
  }

  // The selected words or, with none, the marked passage, followed by where they are from.
  citation() {
    const selection = getSelection(), isOurs = !selection.isCollapsed && this.sheets.contains(selection.anchorNode);
    const ends = isOurs ? ["startContainer", "endContainer"].map((end) => selection.getRangeAt(0)[end]) : [$("#mark", this)];
    const places = ends.map((node) => (node?.closest ? node : node?.parentElement)?.closest("[data-place]")?.dataset.place);
    const words = (isOurs ? String(selection) : this.dataset.passage).trim();
    const source = [this.dataset.name, [...new Set(places)].filter(Boolean).join(" to ")].filter(Boolean).join(", ");
    return words ? `“${words}” (${source})` : source;
  }
}
customElements.define("page-reader", PageReader);

export function withValues(address, values) {
  const url = new URL(address, location);
  for (const [name, value] of Object.entries(values)) value ? url.searchParams.set(name, value) : url.searchParams.delete(name);
  url.hash = "";
  return url.href;
}

const reader = () => $("page-reader");

// Shows what a link names in the reader. On a phone the reader covers the page, and Back uncovers it.
export async function openReader(link, { covers = true } = {}) {
  const page = await load(link.dataset.reader, "reader"), fresh = page && $("page-reader", page), old = reader();
  if (!fresh || !old) return page && location.assign(link.href);
  const isOpening = covers && isNarrow.matches && !old.matches("[data-open], .document *");
  const isTool = old.contains(link);
  fresh.toggleAttribute("data-open", isOpening || old.hasAttribute("data-open"));
  fresh.dataset.start = old.dataset.start; // What the user has chosen stays while the page follows the server.
  old.replaceWith(fresh);
  const chunk = new URL(link.dataset.reader, location).searchParams.get("chunk");
  const address = $("#search") ? withValues(location, { chunk }) : $(".document") ? link.href : location.href;
  if (isOpening) history.pushState({ isCovered: true }, "", address);
  else history.replaceState(history.state, "", address);
  if (isTool || isOpening) ($(`[data-tool=${link.dataset.tool}]`, fresh) ?? fresh.sheets).focus({ preventScroll: true });
  if (!isTool) opener = link;
  document.dispatchEvent(new CustomEvent("reading", { detail: chunk }));
}

let opener = null;
export function uncover() {
  reader()?.removeAttribute("data-open");
  (opener ?? $("input[type=search]"))?.focus({ preventScroll: true });
}
addEventListener("popstate", () => reader()?.hasAttribute("data-open") && uncover());
isNarrow.addEventListener("change", () => reader()?.start());

const isPlain = (event) => !(event.metaKey || event.ctrlKey || event.shiftKey);
on("click", "a[data-reader]", (link, event) => {
  if (!isPlain(event)) return;
  event.preventDefault();
  if (!getSelection().isCollapsed && link.contains(getSelection().focusNode)) return;
  const isByKeyboard = event.detail === 0 && !link.dataset.tool;
  openReader(link).then(() => isByKeyboard && reader()?.sheets.focus({ preventScroll: true }));
});
on("click", "page-reader .back", (_, event) => {
  event.preventDefault();
  history.state?.isCovered ? history.back() : uncover();
});
on("keydown", "page-reader", (element, { key }) => key === "Escape" && $(".back", element).click());
on("click", "[data-turn]", (link, event) => {
  event.preventDefault();
  reader().turnTo(reader().number + +link.dataset.turn);
});
on("submit", ".turning", (form, event) => {
  event.preventDefault();
  reader().turnTo(+form.elements.page.value);
});
on("click", "[data-zoom]", (button) => {
  zoom = ZOOMS[ZOOMS.indexOf(reader().zoom) + +button.dataset.zoom] ?? reader().zoom;
  reader().setZoom(zoom);
});
on("click", "[data-tool=copy]", (button) => {
  // `navigator.clipboard` is missing on a server that is reached by plain HTTP, and this way is not.
  document.addEventListener("copy", (event) => {
    event.clipboardData.setData("text/plain", reader().citation());
    event.preventDefault();
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy with citation"), 1500);
  }, { once: true });
  document.execCommand("copy");
});
