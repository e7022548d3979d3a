// Forms post through htmx and swap only their feedback, so a refusal never costs the draft.
let added = 0;

function addEntry(button) {
  const group = button.closest(".group");
  const template = group.querySelector(":scope > template");
  const entries = group.querySelector(":scope > .entries");
  entries.insertAdjacentHTML("beforeend", template.innerHTML.replaceAll(template.dataset.slot, `new${++added}`));
  entries.lastElementChild.querySelector("textarea, select, input:not([type=hidden])")?.focus();
  group.dispatchEvent(new Event("input", { bubbles: true }));
}

function removeEntry(button) {
  const group = button.closest(".group");
  button.closest(".entry").remove();
  group.querySelector(":scope > .add")?.focus();
  group.dispatchEvent(new Event("input", { bubbles: true }));
}

// `<fieldset data-when="NAME=VALUE">` counts only while that choice is made.
function applyConditions() {
  for (const part of document.querySelectorAll("fieldset[data-when]")) {
    const [name, value] = part.dataset.when.split("=");
    part.hidden = part.disabled = part.form.elements[name].value !== value;
  }
}

function feedbackOf(form) {
  return form?.matches("form[hx-post]") ? form.querySelector("[data-feedback]") : null;
}

function tell(feedback, text) {
  const notice = Object.assign(document.createElement("p"), { className: "notice tone-bad", role: "alert", textContent: text });
  feedback.replaceChildren(notice);
}

function pointAtProblems(form, feedback) {
  for (const control of form.querySelectorAll("[aria-invalid]")) control.removeAttribute("aria-invalid");
  for (const { dataset } of feedback.querySelectorAll("[data-control]")) {
    const control = form.elements[dataset.control];
    control?.setAttribute?.("aria-invalid", "true");
    control?.closest?.("details")?.setAttribute("open", "");
  }
  feedback.querySelector("[role=alert], [data-reveal]")?.scrollIntoView({ block: "nearest" });
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-add]")) addEntry(target);
  if (target.closest("[data-remove]")) removeEntry(target);
});

document.addEventListener("change", applyConditions);
applyConditions();

// A diff that no longer matches the form must not be saved.
document.addEventListener("input", ({ target }) => {
  if (target.closest("[data-feedback]")) return;
  for (const button of target.closest("form")?.querySelectorAll("[data-previewed]") ?? []) button.disabled = true;
});

document.addEventListener("htmx:after:request", (event) => {
  const { ctx } = event.detail;
  const feedback = feedbackOf(ctx.sourceElement);
  if (!feedback || !/^\s*<!doctype/i.test(ctx.text)) return;
  event.preventDefault();
  tell(feedback, `The server refused this (${ctx.response.status}). Your draft is still here. If you signed in again meanwhile, copy it and reload.`);
});

document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
  applyConditions();
  const feedback = feedbackOf(ctx.sourceElement);
  if (feedback) pointAtProblems(ctx.sourceElement, feedback);
});

document.addEventListener("htmx:error", ({ detail: { ctx } }) => {
  const feedback = feedbackOf(ctx?.sourceElement);
  if (feedback) tell(feedback, "The server could not be reached. Your draft is still here; try again in a moment.");
});

// Signing in again in another tab changes the CSRF cookie; a draft in this one must still be accepted.
document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1];
  if (token && ctx.request.body?.has?.("csrfmiddlewaretoken")) ctx.request.body.set("csrfmiddlewaretoken", token);
});
