
// The margins are those of a chart's plot, so that the seconds line up.
const HEAT = { left: 62, right: 14, top: 6, bottom: 20, narrowest: 3 };

// Heatmap has a column for each second, and in it a cell for each step, from the bottom up. Times are in milliseconds.
class Heatmap {
  constructor(element, select) {
    Object.assign(this, { element, canvas: element.querySelector("canvas"), caption: element.querySelector("p") });
    const { canvas } = this;
    const between = (a, b) => ({ from: Math.min(a, b), to: Math.max(a, b) + this.heat.step });
    let anchor = null;
    canvas.addEventListener("pointerdown", event => {
      if (event.button) return;
      anchor = this.cellAt(event);
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", event => {
      const at = this.cellAt(event), count = this.count(at);
      this.caption.textContent = `${at / 1000}s: ${count === undefined ? "not recorded" : count + (count === 1 ? " sample" : " samples")}`;
      dispatchEvent(new CustomEvent("timecursor", { detail: { seconds: at / 1000, source: canvas } }));
      if (anchor !== null) this.draw(between(anchor, at));
    });
    canvas.addEventListener("pointerup", event => {
      if (anchor !== null) select(between(anchor, this.cellAt(event)));
      anchor = null;
    });
    canvas.addEventListener("pointercancel", () => ((anchor = null), this.draw()));
    canvas.addEventListener("pointerleave", () => {
      dispatchEvent(new CustomEvent("timecursor", { detail: { seconds: null, source: canvas } }));
      this.draw();
    });
    addEventListener("timecursor", ({ detail }) => {
      this.cursor = detail.seconds;
      if (detail.source !== canvas) this.draw();
    });
    new ResizeObserver(() => this.draw()).observe(element);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  // count is undefined for a cell that lies outside the recorded time.
  count(at) {
    const { heat } = this;
    return at + heat.step > this.recorded.from ? heat.counts[(at - heat.from) / heat.step] : undefined;
  }

  show(heat, recorded, selection) {
    this.element.hidden = !heat;
    if (heat && heat !== this.heat) {
      // One outlier should not wash out the rest.
      const sorted = Int32Array.from(heat.counts).filter(count => count).sort();
      this.full = Math.max(4, sorted[Math.floor(sorted.length * 0.995)] ?? 0);
    }
    Object.assign(this, { heat, recorded, selection });
    this.draw();
  }

  // fit takes the charts' axis if its seconds are wide enough, and otherwise a part of it that has the selection.
  fit(width) {
    const { heat, selection } = this, plot = document.querySelector(".plot[data-from]");
    const own = [heat.from, heat.from + heat.counts.length * heat.step];
    const [from, to] = plot ? [plot.dataset.from * 1000, plot.dataset.to * 1000] : own;
    const most = (width / HEAT.narrowest) * 1000;
    this.partial = to - from > most;
    if (!this.partial) return { from, to };
    const at = selection?.from ?? this.axis?.from ?? own[0];
    const stays = this.axis && Math.abs(this.axis.to - this.axis.from - most) < 1 && this.axis.from <= at && at < this.axis.to;
    const start = stays ? this.axis.from : Math.max(from, Math.min(to - most, at - (selection ? most / 4 : 0)));
    return { from: start, to: start + most };
  }

  cellAt(event) {
    const box = this.canvas.getBoundingClientRect(), { from, to } = this.axis, rows = 1000 / this.heat.step;
    const part = value => Math.min(0.999999, Math.max(0, value));
    const across = part((event.clientX - box.left - HEAT.left) / (box.width - HEAT.left - HEAT.right));
    const up = part((box.bottom - HEAT.bottom - event.clientY) / (box.height - HEAT.top - HEAT.bottom));
    return Math.floor((from + across * (to - from)) / 1000) * 1000 + Math.floor(up * rows) * this.heat.step;
  }

  draw(selection = this.selection) {
    const { canvas, heat } = this, width = canvas.clientWidth - HEAT.left - HEAT.right, height = canvas.clientHeight - HEAT.top - HEAT.bottom;
    if (!heat || width <= 0) return;
    const { from, to } = (this.axis = this.fit(width));
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const pen = canvas.getContext("2d"), style = getComputedStyle(canvas), colour = name => style.getPropertyValue(name);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.translate(HEAT.left, HEAT.top);
    const x = at => Math.round(Math.min(1, Math.max(0, (at - from) / (to - from))) * width);
    const y = offset => Math.round(height * (1 - offset / 1000));
    const fill = (second, start, end) => pen.fillRect(x(second), y(end), x(second + 1000) - x(second), y(start) - y(end));
    for (let second = Math.floor(from / 1000) * 1000; second < to; second += 1000) {
      pen.fillStyle = "#e0561f";
      for (let offset = 0; offset < 1000; offset += heat.step) {
        const count = this.count(second + offset);
        if (count === undefined) continue;
        pen.globalAlpha = 0.04 + 0.96 * Math.min(1, count / this.full);
        fill(second, offset, offset + heat.step);
      }
      if (!selection || selection.to <= second || selection.from >= second + 1000) continue;
      Object.assign(pen, { fillStyle: colour("--link"), globalAlpha: 0.45 });
      fill(second, Math.max(0, selection.from - second), Math.min(1000, selection.to - second));
    }
    Object.assign(pen, { globalAlpha: 1, fillStyle: colour("--muted"), font: "11px system-ui, sans-serif", textAlign: "right", textBaseline: "middle" });
    for (const offset of [0, 500, 1000]) pen.fillText(`+${offset / 1000} s`, -8, y(offset));
    pen.textAlign = "center";
    const tick = 1000 * ([1, 2, 5, 10, 15, 30, 60].find(seconds => seconds * 6000 >= to - from) ?? 120);
    for (let at = Math.ceil(from / tick) * tick; at <= to; at += tick) pen.fillText(at / 1000 + "s", x(at), height + 12);
    if (this.cursor != null && from <= this.cursor * 1000 && this.cursor * 1000 <= to) pen.fillRect(x(this.cursor * 1000), 0, 1, height);
    if (selection !== this.selection) return;
    this.caption.textContent = `A cell is ${heat.step} ms, and has full colour at ${this.full} samples. Drag from one cell to another to select.` +
      (this.partial ? " This is a part of the run; select on a chart to move it." : "");
  }
}
