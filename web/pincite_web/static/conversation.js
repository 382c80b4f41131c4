// Keeps the latest answer in view, and the conversation's own address in the address bar.
import { $, on } from "./common.js";

// A link such as /ask?q=... starts a conversation, which a reload must not start again.
history.replaceState(null, "", $("#question").action);

let isFollowing = true;
for (const type of ["wheel", "touchmove"]) addEventListener(type, () => (isFollowing = false), { passive: true });
const showLatest = () => isFollowing && $("#latest").scrollIntoView({ block: "start" });
document.addEventListener("followed", showLatest);
showLatest();
if (matchMedia("(pointer: fine)").matches) $("#question [name=q]").focus({ preventScroll: true });

on("submit", "#question", (form) => ($("button", form).disabled = true));
