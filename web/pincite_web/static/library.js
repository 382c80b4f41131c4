// Uploads files and folders, in batches that stay under the server's limits.
import { $, on, onFiles } from "./common.js";

const FILES_AT_ONCE = 200, BYTES_OF_FRAMING = 1000; // Each file of a request has headers of its own.
const say = (text) => ($("#sending").textContent = text);

// Yields [path, file] for a dropped file, or for every file in a dropped folder.
async function* filesIn(entry) {
  if (entry.isFile) return yield [entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))];
  const folder = entry.createReader(), next = () => new Promise((...ends) => folder.readEntries(...ends));
  for (let entries; (entries = await next()).length; ) for (const inner of entries) yield* filesIn(inner);
}

function* batches(files, limit) {
  let batch = [], bytes = 0;
  for (const each of files) {
    const size = each[1].size + BYTES_OF_FRAMING;
    if (batch.length === FILES_AT_ONCE || bytes + size > limit) yield batch.splice((bytes = 0));
    batch.push(each);
    bytes += size;
  }
  yield batch;
}

async function send(files) {
  const limit = +$("#upload").dataset.limit, large = files.filter(([, file]) => file.size + BYTES_OF_FRAMING > limit);
  if (large.length) return say(`Nothing was sent, because these are over the limit: ${large.map(([path]) => path).join(", ")}.`);
  if (!files.length) return say("That folder is empty.");
  let address = "/library", sent = 0;
  for (const batch of batches(files, limit)) {
    say(`Sending ${sent + batch.length} of ${files.length}…`);
    const body = new FormData();
    batch.forEach(([path, file]) => body.append("files", file, path));
    const reply = await fetch(address, { method: "POST", body, headers: { Accept: "text/html" } }).catch(() => null);
    if (!reply?.ok) {
      const page = reply && new DOMParser().parseFromString(await reply.text(), "text/html");
      const cause = (page && $("main .error", page)?.textContent) ?? "The server cannot be reached.";
      return say(`${cause} ${sent} of ${files.length} files were sent. Add them all again, and none will be doubled.`);
    }
    address = reply.url; // It names this upload, or else it is the sign-in page, which says that nothing was saved.
    if (new URL(address).pathname !== "/library") break;
    sent += batch.length;
  }
  location.assign(address);
}

if ($("#upload")) {
  on("change", "#upload input", (input) => send([...input.files].map((file) => [file.webkitRelativePath || file.name, file])));
  onFiles(async ({ items, files }) => {
    const entries = [...items].map((item) => item.webkitGetAsEntry()).filter((entry) => entry?.isDirectory);
    const found = [...files].filter((file) => !entries.some((entry) => entry.name === file.name)).map((file) => [file.name, file]);
    for (const entry of entries) for await (const each of filesIn(entry)) found.push(each);
    send(found);
  });
}
