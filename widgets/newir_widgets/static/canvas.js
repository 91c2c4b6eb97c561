// Pans and zooms a graph. The page scrolls past it, unless it has the focus.

const MIN_SCALE = 0.02;
const MAX_SCALE = 3;
const LEGIBLE_SCALE = 0.8;
const MARGIN = 16;
const DRAG_DISTANCE = 4;

class Canvas {
  // `viewport` outlives the element, so that a redrawn graph stays where it was.
  constructor(element, viewport) {
    this.element = element;
    this.viewport = viewport;
    this.world = element.querySelector(".world");
    const { width, height } = element.querySelector("svg").dataset;
    this.size = { width: Number(width), height: Number(height) };
    element.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    element.addEventListener("pointerdown", (event) => this.onPress(event));
    this.resizes = new ResizeObserver(() => (element.isConnected ? this.settle() : this.resizes.disconnect()));
    this.resizes.observe(element);
    this.settle();
  }

  // Until the reader moves it, the graph follows the canvas's size.
  settle() {
    if (!this.viewport.isMoved && this.element.clientWidth) this.fit(LEGIBLE_SCALE);
    this.apply();
  }

  apply() {
    const { x = 0, y = 0, scale = 1 } = this.viewport;
    this.world.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  }

  fit(smallest = MIN_SCALE) {
    const { clientWidth, clientHeight } = this.element;
    const { width, height } = this.size;
    const fitting = Math.min((clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height, 1.1);
    const scale = Math.max(fitting, smallest);
    const y = Math.max((clientHeight - height * scale) / 2, MARGIN);
    Object.assign(this.viewport, { scale, x: (clientWidth - width * scale) / 2, y });
    this.apply();
    const first = this.element.querySelector(".card");
    if (first && width * scale > clientWidth) this.bringIntoView(first, false);
  }

  pan(across, down, isMoved = true) {
    this.viewport.x += across;
    this.viewport.y += down;
    this.viewport.isMoved ||= isMoved;
    this.apply();
  }

  zoom(factor, x = this.element.clientWidth / 2, y = this.element.clientHeight / 2) {
    const { viewport } = this;
    const scale = Math.min(Math.max(viewport.scale * factor, MIN_SCALE), MAX_SCALE);
    const growth = scale / viewport.scale - 1;
    viewport.scale = scale;
    this.pan((viewport.x - x) * growth, (viewport.y - y) * growth);
  }

  command(name) {
    if (name === "fit") {
      this.viewport.isMoved = true;
      this.fit();
    } else {
      this.zoom(name === "in" ? 1.25 : 0.8);
    }
  }

  bringIntoView(shape, isMoved = true) {
    const frame = this.element.getBoundingClientRect();
    const box = shape.getBoundingClientRect();
    const shift = (start, end, from, to) =>
      start >= from && end <= to ? 0 : from + Math.max((to - from - (end - start)) / 2, MARGIN) - start;
    const across = shift(box.left, box.right, frame.left, frame.right);
    const down = shift(box.top, box.bottom, frame.top, frame.bottom);
    if (across || down) this.pan(across, down, isMoved);
  }

  onWheel(event) {
    const isZoom = event.ctrlKey || event.metaKey;
    if (!isZoom && !this.element.matches(":focus-within")) return;
    event.preventDefault();
    const frame = this.element.getBoundingClientRect();
    const amount = Math.max(-30, Math.min(30, event.deltaY));
    if (isZoom) this.zoom(Math.exp(-amount / 120), event.clientX - frame.left, event.clientY - frame.top);
    else this.pan(-event.deltaX, -event.deltaY);
  }

  onPress(press) {
    if (press.button !== 0) return;
    const dragging = new AbortController();
    const { signal } = dragging;
    let last = press;
    this.wasDragged = false;
    const move = (event) => {
      this.wasDragged ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > DRAG_DISTANCE;
      if (!this.wasDragged) return;
      this.pan(event.clientX - last.clientX, event.clientY - last.clientY);
      last = event;
    };
    window.addEventListener("pointermove", move, { signal });
    for (const end of ["pointerup", "pointercancel"]) window.addEventListener(end, () => dragging.abort(), { signal });
  }
}
