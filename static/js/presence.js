// Tells the server, now and then, that this tab has the review open, and once more when it leaves.
const EVERY_MS = 25000;
const tab = crypto.getRandomValues(new Uint32Array(2)).join("-");

function report(extra = {}) {
  const url = document.querySelector("[data-presence]")?.dataset.presence;
  const csrfmiddlewaretoken = document.querySelector("[name=csrfmiddlewaretoken]").value;
  if (url) navigator.sendBeacon(url, new URLSearchParams({ tab, csrfmiddlewaretoken, ...extra }));
}

addEventListener("pageshow", () => report());
addEventListener("pagehide", () => report({ leaving: "" }));
setInterval(report, EVERY_MS);
