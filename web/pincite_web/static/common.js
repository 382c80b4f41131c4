// What every page shares. The scripts are conveniences: each page also works without them.
export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Listens on the whole document, so that it also hears elements that are swapped in later.
export function on(type, selector, listener) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) listener(element, event);
  });
}

// Each part of a page has one request at a time. A newer one cancels the older, whose caller then gets null.
const requests = new Map();
export function cancel(part) {
  requests.get(part)?.abort();
}

// Fetches a page. If the network is cut, it says so and keeps trying.
export async function load(address, part) {
  cancel(part);
  const { signal } = requests.set(part, new AbortController()).get(part);
  while (!signal.aborted) {
    try {
      const reply = await fetch(address, { signal, headers: { Accept: "text/html" } });
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      $("#offline").hidden = true;
      if (new URL(reply.url).pathname !== "/signin") return page;
      location.reload(); // The sign-in has ended. The server asks for it, and then leads back here.
      break;
    } catch {
      if (signal.aborted) break;
      $("#offline").hidden = false;
      await pause(1000);
    }
  }
  return null;
}

// Makes `old` look like `fresh` by changing only what differs, so that focus, typing and selected text survive.
function morph(old, fresh) {
  if (old.isEqualNode(fresh) || (old.dataset?.start && old.dataset.start === fresh.dataset?.start)) return;
  if (old.nodeName !== fresh.nodeName || !old.children || old.localName === "page-reader") return old.replaceWith(fresh);
  for (const { name } of [...old.attributes, ...fresh.attributes].filter((each) => each.name !== "open")) {
    fresh.hasAttribute(name) ? old.setAttribute(name, fresh.getAttribute(name)) : old.removeAttribute(name);
  }
  const children = [...fresh.childNodes], ids = children.map((child) => child.id);
  [...old.children].filter((child) => child.id && !ids.includes(child.id)).forEach((child) => child.remove());
  children.forEach((child, at) => {
    const here = old.childNodes[at];
    const twin = child.id ? [...old.children].find((each) => each.id === child.id) : !here?.id && here;
    if (twin !== here) old.insertBefore(twin || child, here ?? null);
    else if (!here) old.append(child);
    if (twin) morph(twin, child);
  });
  while (old.childNodes.length > children.length) old.lastChild.remove();
}

// While the server is at work, the page follows it. Nothing moves between a press and its release.
let isPressed = false;
for (const type of ["pointerdown", "pointerup", "pointercancel"]) addEventListener(type, () => (isPressed = type === "pointerdown"));
(async function follow() {
  while ($("#live:is([data-busy], [data-watching])")) {
    await pause($("#live[data-busy]") ? 300 : 1500);
    const page = !document.hidden && (await load(location.href, "live"));
    if (!page || isPressed) continue;
    if (!$("#live", page)) return location.reload();
    morph($("#live"), $("#live", page));
    document.dispatchEvent(new Event("followed"));
  }
})();

// A long list of documents is narrowed on the server. Those that are ticked stay in it.
on("input", "[data-choices]", async (box) => {
  const address = new URL(box.dataset.choices, location), list = () => $(".choices", box.parentNode);
  address.searchParams.set("find", box.value);
  $$(":checked", list()).forEach((ticked) => address.searchParams.append("documents", ticked.value));
  const page = await load(address, "choices");
  if (page) list().replaceWith($(".choices", page));
});

// Calls `take` with whatever is dropped or pasted anywhere on the page.
export function onFiles(take) {
  const showTarget = (isShown) => document.body.classList.toggle("dropping", isShown);
  document.addEventListener("dragover", (event) => {
    if (showTarget(event.dataTransfer.types.includes("Files"))) event.preventDefault();
  });
  document.addEventListener("dragleave", () => showTarget(false));
  for (const type of ["drop", "paste"]) {
    document.addEventListener(type, (event) => {
      const data = event.dataTransfer ?? event.clipboardData;
      showTarget(false);
      if (!data.files.length) return;
      event.preventDefault();
      take(data);
    });
  }
}

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select") || !$("input[type=search]")) return;
  event.preventDefault();
  $("input[type=search]").select();
});

// A page that Back brings out of the browser's memory may be from before a sign-out.
addEventListener("pageshow", (event) => event.persisted && location.reload());
