// Sends what the reader does as actions, and applies the patches that come back. Python writes all of the HTML.
//
// A patch has HTML for the elements whose data-slot it names, and may have these orders:
//   frame     HTML for the whole view           show      the panel to switch to
//   filled    the panel that it has filled      select    the ops to select
//   index     what search looks through         hits      the ops that a search found
//   focus     keys of cards to bring into view  still     the class of the picture that stands in for the widget
//   download  a file to save                    then      an action to send next
//   serial    the action that it answers        progress  how far that action is; the answer is still to come

class Workbench {
  constructor(root, send) {
    this.root = root;
    this.requests = new Requests(send, () => this.showWork());
    this.frameSerial = 0;
    this.serials = new Map();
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
    this.requests.send(action);
  }

  showWork() {
    const { requests } = this;
    this.root.ariaBusy = String(requests.waiting.size > 0);
    this.root.classList.toggle("checking", requests.has("checks"));
    for (const panel of this.all(".panel")) panel.classList.toggle("busy", requests.has(panel.dataset.panel));
    for (const slot of this.all("[data-slot=progress]")) {
      this.fill(slot, requests.progress((slot.closest(".panel") ?? this.panel)?.dataset.panel));
    }
  }

  setStatus(markup) {
    for (const slot of this.all("[data-slot=status]")) this.fill(slot, markup);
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
    const action = this.requests.receive(patch);
    const serial = patch.serial ?? this.requests.lastSerial;
    if (patch.progress || serial < this.frameSerial) return;
    const focused = this.root.contains(document.activeElement) && document.activeElement;
    const focusedSlot = focused && focused.closest("[data-slot]");
    if (patch.frame) this.restart(patch.frame, serial);
    if (patch.status && !this.root.firstChild) this.root.innerHTML = patch.status; // the view itself has failed
    if (patch.still) this.hideStills(patch.still);
    if (patch.filled) this.root.querySelector(`[data-panel=${patch.filled}]`)?.classList.add("filled");
    this.fillSlots(patch, serial);
    if (patch.show) this.showPanel(patch.show);
    this.selection = patch.select ?? this.selection;
    this.hits = patch.hits ?? this.hits;
    this.startCanvases();
    this.startLists();
    this.mark();
    if (focused && !focused.isConnected) {
      focusedSlot?.querySelector(".chosen, .canvas, .rows, button")?.focus({ preventScroll: true });
    }
    if (action?.[1] === "fold") this.keepFoldInPlace();
    if (patch.show || patch.select || (patch.filled && patch.filled === this.panel?.dataset.panel)) this.followSelection();
    for (const key of patch.focus?.split(" ") ?? []) this.bringIntoView(this.withKey(key));
    if (patch.download && action) this.download(patch.download);
    if (patch.index) this.startSearch(patch.index);
    if (patch.then && !(patch.then[0] === "checks" && this.requests.has("checks"))) this.send(patch.then);
  }

  restart(frame, serial) {
    this.root.innerHTML = frame;
    this.frameSerial = serial;
    this.serials.clear();
    this.search = null;
    this.hits = "";
  }

  // Outer slots first, since they may bring inner ones. A slot keeps the answer to the later action.
  fillSlots(patch, serial) {
    for (const inner of [false, true]) {
      for (const slot of this.all("[data-slot]")) {
        const name = slot.dataset.slot;
        const isInner = Boolean(slot.parentElement.closest("[data-slot]"));
        if (isInner !== inner || !(name in patch) || (name !== "status" && serial < this.serials.get(name))) continue;
        this.serials.set(name, serial);
        this.fill(slot, patch[name]);
      }
    }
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
    if (this.panel?.matches(":not(.filled)") && !this.requests.has(name, "show")) this.send([name, "show"]);
  }

  // A panel that has been filled stays so, and coming back to it needs no kernel.
  turnToPanel(name) {
    this.send(["workbench", "turn", name]);
    this.showPanel(name);
    this.followSelection();
  }

  startSearch(index) {
    this.search = new Search(index);
    this.find();
  }

  find() {
    const query = this.root.querySelector("[data-search]")?.value.trim();
    if (!query) {
      this.apply({ hits: "" });
      this.send(["workbench", "describe", this.selection]);
    } else if (this.search) {
      this.apply(this.search.find(query));
    } else if (!this.requests.has("search")) {
      this.send(["search", "index"]);
    }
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
    this.send(["workbench", "describe", this.selection]);
    const followers = [...this.panel.querySelectorAll(".canvas, .rows")].flatMap((area) => this.stopsIn(area));
    const follower = bestMatch(followers.filter((stop) => "follow" in stop.dataset), this.selection);
    if (follower) this.send(JSON.parse(follower.dataset.do));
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
    this.setStatus("");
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
    const { ops, do: plain, live } = element.dataset;
    const action = JSON.parse(plain ?? live ?? "null");
    this.setStatus("");
    if (ops !== undefined) this.select(ops, element);
    if (action?.[1] === "show") this.turnToPanel(action[0]);
    else if (action) this.send(action);
  }

  onClick({ target, detail }) {
    const canvas = this.canvases.get(target.closest(".canvas"));
    if (canvas?.wasDragged && detail) return;
    const control = target.closest("[data-zoom], [data-set], [data-move], [data-find], [data-stop], .button");
    const element = target.closest("[data-ops], [data-do], [data-live]");
    if (control) this.useControl(control, canvas);
    else if (element) this.activate(element);
    else if (canvas) this.select("");
  }

  useControl(control, canvas) {
    const { zoom, set, toggles, move, find, stop } = control.dataset;
    if (stop !== undefined) {
      this.requests.stop();
      this.setStatus("Stopped.");
    } else if (zoom) {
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
    this.setStatus("");
    this.send([...JSON.parse(field.dataset.ask), field.value]);
  }

  onInput(field) {
    if ("filter" in field.dataset) {
      this.lists.get(this.panel.querySelector(".paged"))?.filter(field.value);
    } else if ("search" in field.dataset) {
      this.find();
    } else if (field.dataset.ask) {
      clearTimeout(field.typing);
      field.typing = setTimeout(() => this.ask(field), Number(field.dataset.pause ?? 0));
    }
  }

  download({ name, type, text }) {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([text], { type }));
    link.download = name;
    link.click();
    URL.revokeObjectURL(link.href);
  }
}
