// Read-outs for charts, by pointer or by the arrow keys. Positions are percentages of the plot.

function element(tag, className, text) {
  const node = document.createElement(tag);
  node.className = className;
  node.textContent = text || "";
  return node;
}

function closest(series, distance) {
  let best = 0;
  for (let i = 1; i < series.x.length; i++) {
    if (distance(series, i) <= distance(series, best)) best = i; // a gap may end at the time of the next value
  }
  return { series, i: best, away: distance(series, best) };
}

// pick returns the points to describe for a pointer at x, y.
function pick(data, x, y, box) {
  const across = (series, i) => Math.abs(series.x[i] - x) * box.width / 100;
  const direct = (series, i) => Math.hypot(across(series, i), y === null ? 0 : (series.y[i] - y) * box.height / 100);
  const hits = data.series.map(series => closest(series, data.nearest ? direct : across));
  if (data.nearest) return hits.sort((a, b) => a.away - b.away).slice(0, 1);
  const least = Math.min(...hits.filter(hit => !hit.series.sparse).map(hit => hit.away));
  return hits.filter(hit => hit.away <= (hit.series.sparse ? 6 : least + 12));
}

function describe(data, hits) {
  const layer = element("div", "readout");
  const first = hits[0], x = first.series.x[first.i];
  const rule = layer.appendChild(element("hr", ""));
  rule.style.left = x + "%";
  const spans = data.spans.filter(span => span.from <= x && x <= span.to).map(span => span.label);
  const card = element("div", "");
  card.append(element("p", "small", [first.series.head[first.i], ...new Set(spans)].join(" · ")));
  for (const { series, i } of hits) {
    const row = card.appendChild(element("p", "key c" + series.color, series.name));
    row.append(element("b", "", series.value[i]));
    if (series.y[i] < 0) continue;
    const dot = layer.appendChild(element("i", "c" + series.color));
    dot.style.left = series.x[i] + "%";
    dot.style.top = series.y[i] + "%";
  }
  layer.append(card);
  return { layer, card, x };
}

for (const plot of document.querySelectorAll(".plot")) {
  let data, shown, step = -1;
  const load = () => data ??= JSON.parse(plot.querySelector("script").textContent);
  const tell = (x, extend) => plot.dispatchEvent(new CustomEvent("readout", { detail: { x, extend } }));
  const hide = () => {
    shown?.remove();
    tell(null);
  };
  const show = (x, y, extend) => {
    shown?.remove();
    const box = plot.getBoundingClientRect();
    const hits = pick(load(), x, y, box);
    if (!hits.length) return tell(x, extend);
    const readout = describe(data, hits);
    tell(readout.x, extend);
    shown = plot.appendChild(readout.layer);
    const at = readout.x * box.width / 100, width = readout.card.offsetWidth;
    const left = at + 12 + width <= box.width ? at + 12 : at - 12 - width;
    readout.card.style.left = Math.max(left, 4 - box.left) + "px";
  };
  const follow = event => {
    const box = plot.getBoundingClientRect();
    show((event.clientX - box.left) * 100 / box.width, (event.clientY - box.top) * 100 / box.height);
  };
  plot.addEventListener("pointermove", follow);
  plot.addEventListener("pointerdown", follow);
  plot.addEventListener("pointerleave", event => event.pointerType === "touch" || hide());
  plot.addEventListener("blur", hide);
  plot.addEventListener("keydown", event => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move) return;
    event.preventDefault();
    const stops = [...new Set(load().series.flatMap(series => series.x))].sort((a, b) => a - b);
    step = Math.min(stops.length - 1, Math.max(0, step + move));
    show(stops[step], null, event.shiftKey);
  });
}
