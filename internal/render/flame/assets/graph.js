
const ROW = 18;
const MIN_WIDTH = 0.5; // pixels

// Graph draws on a canvas the size of its scrolling box, however deep the stacks.
class Graph {
  constructor(scroller, listener) {
    Object.assign(this, { scroller, listener, byBase: false, matches: null, rows: [] });
    this.spacer = scroller.firstElementChild;
    this.canvas = scroller.querySelector("canvas");
    this.dark = matchMedia("(prefers-color-scheme: dark)");
    this.dark.addEventListener("change", () => this.draw());
    scroller.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => requestAnimationFrame(() => this.layout())).observe(scroller);
    this.canvas.addEventListener("mousemove", event => {
      const frame = this.frameAt(event);
      this.canvas.style.cursor = frame ? "pointer" : "";
      this.canvas.title = frame ? this.label(frame) : "";
      listener.point(frame || this.focus);
    });
    this.canvas.addEventListener("mouseleave", () => listener.point(this.focus));
    this.canvas.addEventListener("click", event => {
      const frame = this.frameAt(event);
      if (frame) listener.choose(frame);
    });
    scroller.addEventListener("keydown", event => this.press(event));
    scroller.addEventListener("focus", () => this.draw());
    scroller.addEventListener("blur", () => this.draw());
  }

  // noise is there if the sides are a stretch of time and the rest.
  show(model, noise, inverted) {
    Object.assign(this, { model, noise, hues: [], root: model.root(inverted) });
    this.scroller.scrollTop = 0;
  }

  // zoom goes as far along a path of names as the graph has it.
  zoom(path) {
    let frame = this.root;
    for (const name of path) {
      const child = this.model.children(frame).find(child => this.step(child) === name && this.weight(child) > 0);
      if (!child) break;
      frame = child;
    }
    this.focus = this.cursor = frame;
    this.layout();
  }

  step(frame) {
    return this.label(frame).replaceAll(";", ":");
  }

  pathTo(frame) {
    const path = [];
    for (; frame.parent; frame = frame.parent) path.unshift(this.step(frame));
    return path;
  }

  press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || !this.cursor) return;
    const row = depth => (this.rows[depth] || []).filter(box => box.frame);
    const { cursor } = this, beside = row(cursor.depth), at = beside.findIndex(box => box.frame === cursor);
    const below = row(cursor.depth + 1).filter(box => box.frame.parent === cursor).sort((a, b) => b.width - a.width);
    const moves = { ArrowUp: cursor.parent, ArrowDown: below[0]?.frame, ArrowLeft: beside[at - 1]?.frame, ArrowRight: beside[at + 1]?.frame };
    if (event.key === "Enter" || event.key === " ") {
      this.listener.choose(cursor);
    } else if (event.key in moves) {
      this.cursor = moves[event.key] || cursor;
      const y = this.cursor.depth * ROW;
      this.scroller.scrollTop = Math.min(y, Math.max(this.scroller.scrollTop, y + ROW - this.scroller.clientHeight));
      this.listener.point(this.cursor);
      this.draw();
    } else {
      return;
    }
    event.preventDefault();
  }

  label(frame) {
    return frame.name === ROOT ? "all" : this.model.names[frame.name];
  }

  // A difference is drawn by the sum of its sides, so code that only one of them has is there too.
  // A stretch of time has its own widths.
  weight({ values: [candidate, base = 0] }) {
    return this.byBase ? base : this.noise ? candidate : candidate + base;
  }

  frameAt(event) {
    const row = this.rows[Math.floor((event.offsetY + this.scroller.scrollTop) / ROW)] || [];
    return row.find(box => event.offsetX >= box.x && event.offsetX < box.x + box.width)?.frame;
  }

  layout() {
    const width = this.scroller.clientWidth;
    if (!width || !this.focus) return; // hidden or loading, for now
    this.rows = [];
    for (let frame = this.focus; frame; frame = frame.parent) this.rows[frame.depth] = [{ frame, x: 0, width }];
    const scale = width / this.weight(this.focus);
    for (let row = this.rows.at(-1); isFinite(scale); ) {
      const next = [];
      for (let { frame: parent, x } of row) {
        if (!parent) continue;
        // Neighbours too narrow to draw share a box with no frame; a gap would read as self cost.
        let narrow = null;
        for (const frame of this.model.children(parent)) {
          const width = this.weight(frame) * scale;
          if (width >= MIN_WIDTH) {
            next.push({ frame, x, width });
            narrow = null;
          } else if (narrow) {
            narrow.width += width;
          } else if (width > 0) {
            next.push((narrow = { frame: null, x, width }));
          }
          x += width;
        }
      }
      if (!next.length) break;
      this.rows.push((row = next));
    }
    this.spacer.style.height = this.rows.length * ROW + "px";
    this.draw();
  }

  draw() {
    const { clientWidth: width, clientHeight: height, scrollTop: top } = this.scroller;
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    this.canvas.style.height = height + "px";
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    for (let depth = Math.floor(top / ROW); depth < this.rows.length && depth * ROW < top + height; depth++) {
      const y = depth * ROW - top;
      pen.globalAlpha = depth < this.focus.depth ? 0.55 : 1;
      for (const { frame, x, width } of this.rows[depth]) {
        if (width < MIN_WIDTH) continue;
        pen.fillStyle = frame ? this.colour(frame) : "#8885";
        pen.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
        if (width > 28) {
          pen.fillStyle = this.dark.matches ? "#f4f4f4" : "#161616";
          pen.fillText(fit(pen, frame ? this.label(frame) : "smaller frames", width - 8), x + 4, y + ROW / 2);
        }
        if (frame === this.cursor && this.scroller.matches(":focus-visible")) {
          Object.assign(pen, { strokeStyle: this.dark.matches ? "#fff" : "#000", lineWidth: 2 });
          pen.strokeRect(x + 1, y + 1, Math.max(1, width - 3), ROW - 3);
        }
      }
    }
  }

  colour(frame) {
    const dark = this.dark.matches;
    if (this.matches?.[frame.name]) return dark ? "#a832b8" : "#ee8cf5";
    if (frame.values.length > 1) {
      const [candidate, base] = frame.values;
      // The root makes small changes visible; doubling or halving is full colour.
      const change = this.noise?.explains(candidate, base) ? 0 : Math.abs(candidate - base);
      const strength = Math.sqrt(Math.min(1, (2 * change) / (Math.max(candidate, base) || 1)));
      const lightness = dark ? 26 + 14 * strength : 89 - 22 * strength;
      return `hsl(${candidate > base ? 2 : 214} ${(dark ? 65 : 90) * strength}% ${lightness}%)`;
    }
    if (frame.name === ROOT) return dark ? "#444" : "#ddd";
    const [hue, saturation] = (this.hues[frame.name] ??= hueOf(this.label(frame)));
    return dark ? `hsl(${hue} ${saturation * 0.6}% 31%)` : `hsl(${hue} ${saturation}% 75%)`;
  }
}

// hueOf gives green to Java and Go by package, yellow to native code, orange to
// the kernel, red to a library with no symbols, and grey to threads and classes.
function hueOf(name) {
  if (name.endsWith("_[k]")) return [26, 90];
  if (name.startsWith("/") || name === "[vdso]") return [2, 75];
  if (name.startsWith("[")) return [215, 14];
  const native = name.includes("::") || !name.includes(".") || name.includes("@");
  const family = native ? name : name.split(".", name.includes("/") ? 2 : 3).slice(0, -1).join(".");
  let hash = 0;
  for (let i = 0; i < family.length; i++) hash = (hash * 31 + family.charCodeAt(i)) % 9973;
  return native ? [44 + (hash % 12), 75] : [85 + (hash % 115), 48];
}

// fit shortens a name: first to its last two parts, then from the end.
function fit(pen, name, width) {
  if (pen.measureText(name).width <= width) return name;
  const short = name.slice(name.lastIndexOf("/") + 1).split(".").slice(-2).join(".");
  const needed = pen.measureText(short).width;
  if (needed <= width) return short;
  let length = Math.floor((short.length * width) / needed);
  while (length > 1 && pen.measureText(short.slice(0, length) + "…").width > width) length--;
  return short.slice(0, length) + "…";
}
