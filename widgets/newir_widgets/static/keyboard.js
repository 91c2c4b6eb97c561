// The keys that work while a view has the focus.

const PAN_STEP = 60;
const DIRECTIONS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };
const ZOOM_KEYS = { "+": "in", "=": "in", "-": "out", 0: "fit" };

// Returns whether the key meant something.
function handleKey(workbench, event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return false;
  if (target.matches("input, select")) return false;
  const area = target.closest(".canvas, .rows");
  const canvas = workbench.canvases.get(area);
  const direction = DIRECTIONS[key];
  const tab = /^[1-9]$/.test(key) && workbench.all("[data-tab]")[Number(key) - 1];

  if (direction && canvas && event.shiftKey) {
    canvas.pan(-PAN_STEP * direction[0], -PAN_STEP * direction[1]);
  } else if (direction && area) {
    workbench.step(area, direction[0] + direction[1]);
  } else if (direction && target.matches("[data-tab]")) {
    const next = direction[0] + direction[1] > 0 ? target.nextElementSibling : target.previousElementSibling;
    next?.focus();
    next?.click();
  } else if (canvas && key in ZOOM_KEYS) {
    canvas.command(ZOOM_KEYS[key]);
  } else if (canvas && key === "Enter" && !event.shiftKey) {
    const current = area.querySelector(".current");
    if (current?.dataset.fold) workbench.fold(current);
  } else if (tab) {
    tab.focus();
    tab.click();
  } else if (key === "/") {
    workbench.panel?.querySelector(".search")?.focus();
  } else if (key === "Escape") {
    workbench.select("");
  } else {
    return false;
  }
  return true;
}
