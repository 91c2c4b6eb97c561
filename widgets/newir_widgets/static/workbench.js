// Sends what the reader does as actions, and applies the patches that come back. Python writes all of the HTML.
//
// A patch has HTML for the elements whose data-slot it names, and may have these orders:
//   frame     HTML for the whole view          show    the panel to switch to
//   select    the ops to select                hits    the ops that a search found
//   focus     keys of cards to bring into view  still   the class of the picture that stands in for the widget
//   download  a file to save                   answers the action that it answers

class Workbench {
  constructor(root, send) {
    this.root = root;
    this.post = send;
    this.selection = "";
    this.hits = "";
    this.canvases = new WeakMap();
    this.lists = new WeakMap();
    this.viewports = new Map();
    this.contents = new WeakMap();
    root.classList.add("nw");
    root.dataset.lmSuppressShortcuts = "true"; // or JupyterLab takes the keys
    root.dataset.diff = "graph";
    root.addEventListener("click", (event) => this.onClick(event));
    root.addEventListener("dblclick", (event) => this.onDoubleClick(event));
    root.addEventListener("input", (event) => this.onInput(event.target));
    root.addEventListener("keydown", (event) => {
      if (!handleKey(this, event)) return;
      event.preventDefault();
      event.stopPropagation();
    });
  }

  send(action) {
    this.awaited = JSON.stringify(action);
    this.root.ariaBusy = "true";
    this.post(action);
  }

  all(selector) {
    return [...this.root.querySelectorAll(selector)];
  }

  get panel() {
    return this.root.querySelector(".panel.shown");
  }

  withKey(key) {
    return this.all("[data-key]").find((element) => element.dataset.key === key);
  }

  apply(patch) {
    const focused = this.root.contains(document.activeElement) && document.activeElement;
    const focusedSlot = focused && focused.closest("[data-slot]");
    if (JSON.stringify(patch.answers) === this.awaited) this.root.ariaBusy = "false";
    if (patch.frame) this.root.innerHTML = patch.frame;
    if (patch.still) this.hideStills(patch.still);
    // Outer slots first, since they may bring inner ones.
    for (const inner of [false, true]) {
      for (const slot of this.all("[data-slot]")) {
        const isInner = Boolean(slot.parentElement.closest("[data-slot]"));
        if (isInner === inner && slot.dataset.slot in patch) this.fill(slot, patch[slot.dataset.slot]);
      }
    }
    if (patch.show) this.showPanel(patch.show);
    this.selection = patch.select ?? this.selection;
    this.hits = patch.hits ?? this.hits;
    this.startCanvases();
    this.startLists();
    this.mark();
    if (focused && !focused.isConnected) {
      focusedSlot?.querySelector(".chosen, .canvas, .rows, button")?.focus({ preventScroll: true });
    }
    if (patch.answers?.[1] === "fold") this.keepFoldInPlace();
    if (patch.show || patch.select) this.followSelection();
    for (const key of patch.focus?.split(" ") ?? []) this.bringIntoView(this.withKey(key));
    if (patch.download && this.wantsDownload) this.download(patch.download);
  }

  fill(slot, markup) {
    if (this.contents.get(slot) === markup) return;
    this.contents.set(slot, markup);
    slot.innerHTML = markup;
  }

  hideStills(className) {
    for (const still of document.getElementsByClassName(className)) {
      (still.closest(".jp-OutputArea-child") ?? still).style.display = "none";
    }
  }

  showPanel(name) {
    for (const panel of this.all(".panel")) panel.classList.toggle("shown", panel.dataset.panel === name);
    for (const tab of this.all("[data-tab]")) tab.setAttribute("aria-selected", tab.dataset.tab === name);
  }

  startCanvases() {
    for (const element of this.all(".canvas").filter((x) => !this.canvases.has(x))) {
      const { name } = element.querySelector("svg").dataset;
      if (!this.viewports.has(name)) this.viewports.set(name, {});
      this.canvases.set(element, new Canvas(element, this.viewports.get(name)));
    }
  }

  startLists() {
    for (const element of this.all(".paged").filter((x) => !this.lists.has(x))) {
      this.lists.set(element, new PagedList(element, () => this.mark()));
    }
  }

  // What the arrow keys visit in a graph or a list.
  stopsIn(area) {
    return this.lists.get(area)?.matching ?? [...area.querySelectorAll("[data-step], .frame.current")];
  }

  turnTo(area, stop) {
    if (stop) this.lists.get(area)?.reveal(stop);
    this.bringIntoView(stop);
  }

  mark() {
    markOps(this.root, "selected", this.selection);
    markOps(this.root, "hit", this.hits);
    if (this.currentKey) this.withKey(this.currentKey)?.classList.add("current");
  }

  select(ops, element) {
    for (const old of [this.current, ...this.all(".current")]) old?.classList.remove("current");
    element?.classList.add("current");
    this.current = element;
    this.currentKey = element?.dataset.key;
    this.selection = ops;
    this.mark();
    this.send(["workbench", "select", ops]);
  }

  // The panel that has just come up turns to whatever it has of the selection.
  followSelection() {
    if (!this.selection || !this.panel) return;
    for (const area of this.panel.querySelectorAll(".canvas, .rows")) {
      this.turnTo(area, bestMatch(this.stopsIn(area), this.selection));
    }
    const follower = bestMatch(this.panel.querySelectorAll("[data-follow]"), this.selection);
    if (follower) this.send(JSON.parse(follower.dataset.do));
    if (!this.root.classList.contains("offline")) this.send(["workbench", "trail", this.selection]);
  }

  bringIntoView(element) {
    const canvas = this.canvases.get(element?.closest(".canvas"));
    if (canvas) return canvas.bringIntoView(element);
    const list = element?.closest(".scrolls, .listing, .source, .details");
    if (!list) return;
    const [box, frame] = [element, list].map((x) => x.getBoundingClientRect());
    const header = list.querySelector(".columns")?.offsetHeight ?? 0;
    list.scrollTop += Math.min(box.top - frame.top - header, Math.max(box.bottom - frame.bottom, 0));
  }

  fold(element) {
    this.folding = { key: element.dataset.key, box: element.getBoundingClientRect() };
    this.send(JSON.parse(element.dataset.fold));
  }

  keepFoldInPlace() {
    const element = this.folding && this.withKey(this.folding.key);
    if (!element) return;
    const [before, now] = [this.folding.box, element.getBoundingClientRect()];
    const across = (before.left + before.right - now.left - now.right) / 2;
    this.canvases.get(element.closest(".canvas")).pan(across, before.top - now.top);
    this.folding = null;
  }

  step(area, by) {
    const stops = this.stopsIn(area);
    const at = stops.find((stop) => stop.matches(".current")) ?? bestMatch(stops, this.selection);
    const next = stops[at ? stops.indexOf(at) + by : 0];
    if (!next) return;
    this.activate(next);
    this.turnTo(area, next);
  }

  activate(element) {
    const { ops, do: action, live, tab } = element.dataset;
    if (ops !== undefined) this.select(ops, element);
    if (tab) this.showPanel(tab);
    this.wantsDownload = true;
    const isSkipped = ops !== undefined && this.root.classList.contains("offline");
    if (action) this.send(JSON.parse(action));
    else if (live && !isSkipped) this.send(JSON.parse(live));
  }

  onClick({ target, detail }) {
    const canvas = this.canvases.get(target.closest(".canvas"));
    if (canvas?.wasDragged && detail) return;
    const control = target.closest("[data-zoom], [data-set], [data-move], [data-find], .button");
    const element = target.closest("[data-ops], [data-do], [data-live]");
    if (control) this.useControl(control, canvas);
    else if (element) this.activate(element);
    else if (canvas) this.select("");
  }

  useControl(control, canvas) {
    const { zoom, set, toggles, move, find } = control.dataset;
    if (zoom) {
      canvas.command(zoom);
    } else if (set) {
      const [name, value] = set.split("=");
      this.root.dataset[name] = toggles !== undefined && this.root.dataset[name] === value ? "" : value;
    } else if (move) {
      this.step(this.panel.querySelector(".rows"), Number(move));
    } else if (find) {
      const field = this.panel.querySelector("[data-filter]");
      field.value = field.value === find ? "" : find;
      this.onInput(field);
    } else {
      this.fold(control.closest("[data-fold]"));
    }
  }

  onDoubleClick({ target }) {
    const box = target.closest("[data-fold]");
    if (box && !target.closest(".button")) this.fold(box);
  }

  ask(field) {
    this.send([...JSON.parse(field.dataset.ask), field.value]);
  }

  onInput(field) {
    if ("filter" in field.dataset) {
      this.lists.get(this.panel.querySelector(".paged"))?.filter(field.value);
    } else if (field.dataset.ask) {
      clearTimeout(field.typing);
      field.typing = setTimeout(() => this.ask(field), Number(field.dataset.pause ?? 0));
    }
  }

  download({ name, type, text }) {
    this.wantsDownload = false;
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([text], { type }));
    link.download = name;
    link.click();
    URL.revokeObjectURL(link.href);
  }
}
