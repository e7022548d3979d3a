// Selecting rows for a bulk decision. A checkbox's value holds the version that its row showed, so a review that
// changes drops out of the selection, and is never decided on the strength of a tick that was meant for the old one.
const bar = document.getElementById("bulk");
const dialog = document.getElementById("bulk-dialog");
const form = document.getElementById("bulk-form");
const boxes = () => [...document.querySelectorAll('input[name="selected"]')];
const isLive = (box) => !box.closest(".is-gone");
let selected = new Set();

const counted = () => `${selected.size} review${selected.size === 1 ? "" : "s"}`;

function select(wanted) {
  selected = new Set(boxes().filter((box) => isLive(box) && wanted(box)).map((box) => box.value));
  for (const box of boxes()) box.checked = selected.has(box.value);
  bar.hidden = !selected.size;
  bar.querySelector("[data-selected]").textContent = `${counted()} selected`;
  const verb = form.elements.action.value === "approve" ? "Approve" : "Reject";
  document.getElementById("bulk-title").textContent = `${verb} ${counted()}?`;
}

const keep = () => select((box) => selected.has(box.value));

if (bar) {
  document.addEventListener("change", ({ target }) => target.name === "selected" && select((box) => box.checked));
  document.addEventListener("htmx:after:swap", () => {
    if (dialog.open && document.getElementById("outcome").children.length) finish();
    keep();
  });

  bar.addEventListener("click", ({ target }) => {
    const { bulk, select: which } = target.closest("button")?.dataset ?? {};
    if (which) select(() => which === "all");
    if (!bulk) return;
    form.elements.action.value = bulk;
    keep();
    document.getElementById("outcome").replaceChildren();
    dialog.showModal();
  });

  document.addEventListener("keydown", (event) => {
    if (event.key !== "x" || event.ctrlKey || event.metaKey || event.altKey || localStorage.keys === "off") return;
    event.target.closest(".row")?.querySelector('input[name="selected"]')?.click();
  });
}

// After a refusal of the whole form, the selection and the reason are kept.
function finish() {
  dialog.close();
  scrollTo(0, 0);
  if (!document.querySelector("[data-outcome]")) return;
  form.elements.reason.value = "";
  selected.clear();
  htmx.trigger(document.getElementById("results"), "refresh", {}, false);
}
