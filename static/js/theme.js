// Loaded before the first paint, so that a chosen theme never flashes the other one.
{
  const root = document.documentElement;
  // Django's admin keeps its choice under the same key, and may store "auto".
  if (["light", "dark"].includes(localStorage.theme)) root.dataset.theme = localStorage.theme;

  document.addEventListener("click", (event) => {
    if (!event.target.closest("[data-switch-theme]")) return;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    root.dataset.theme = next;
    if (next === system) localStorage.removeItem("theme");
    else localStorage.theme = next;
  });
}
