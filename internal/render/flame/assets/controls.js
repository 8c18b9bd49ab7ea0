
const TABLE_ROWS = 50;

function start(element) {
  const part = name => element.querySelector(".flame-" + name);
  const data = JSON.parse(element.querySelector('script[type="application/json"]').textContent);
  const model = new Model(data);
  const [candidate, base] = model.sides;
  const format = value => formatValue(value, data.unit);
  const signed = value => (value > 0 ? "+" : "") + format(value);
  const suffix = (unitSteps[data.unit] ? "" : " " + data.type) + (data.per ? " per " + data.per : "");

  function figures({ values: [now, before] }) {
    if (!candidate.sum && !base?.sum) return "No samples";
    if (!base) return `${format(now)}${suffix} (${formatShare(now, candidate.sum)})`;
    const change = before ? (now > before ? "+" : "") + formatShare(now - before, before) : "new";
    return `${format(before)} → ${format(now)}${suffix} (${change})`;
  }

  function point(frame) {
    part("figures").textContent = figures(frame);
    part("name").textContent = candidate.sum || base?.sum ? graph.label(frame) : "";
  }

  const graph = new Graph(part("scroll"), model, {
    point,
    zoomed(frame) {
      part("reset").disabled = !frame.parent;
      point(frame);
    },
  });

  const cost = (side, kind) => name => side.functions[kind][name] * side.scale;
  const change = kind => name => cost(candidate, kind)(name) - cost(base, kind)(name);
  const share = value => formatShare(value, candidate.sum);
  const columns = base
    ? [
        { title: "Self change", value: change("self"), text: signed, coloured: true },
        { title: "Base self", value: cost(base, "self"), text: format },
        { title: "Candidate self", value: cost(candidate, "self"), text: format },
        { title: "Total change", value: change("total"), text: signed, coloured: true },
      ]
    : [
        { title: "Self", value: cost(candidate, "self"), text: format },
        { title: "Self %", value: cost(candidate, "self"), text: share },
        { title: "Total", value: cost(candidate, "total"), text: format },
        { title: "Total %", value: cost(candidate, "total"), text: share },
      ];
  let order = columns[0];
  const significant = new Set(data.significant);

  function button(cell, text, action) {
    const control = cell.appendChild(document.createElement("button"));
    Object.assign(control, { type: "button", textContent: text, onclick: action });
  }

  function fillTable() {
    for (const column of columns) column.head.ariaSort = column === order ? "descending" : null;
    const weights = model.names.map((_, name) => Math.abs(order.value(name)));
    const names = [...weights.keys()].filter(name => (graph.matches ? graph.matches[name] : weights[name] > 0));
    const first = name => order === columns[0] && significant.has(model.names[name]);
    const body = part("table").tBodies[0];
    body.replaceChildren();
    for (const name of names.sort((a, b) => first(b) - first(a) || weights[b] - weights[a]).slice(0, TABLE_ROWS)) {
      const row = body.insertRow();
      for (const column of columns) {
        const cell = row.insertCell();
        const value = column.value(name);
        cell.textContent = column.text(value);
        if (column.coloured && significant.has(model.names[name])) cell.className = value > 0 ? "flame-more" : "flame-less";
      }
      button(row.insertCell(), model.names[name], () => {
        part("search").value = "^" + model.names[name].replace(/[.*+?^${}()|[\]\\]/g, "\\$&") + "$";
        search();
        element.scrollIntoView();
      });
    }
  }

  // A name matches as plain text or as a pattern: Java's names are full of $ and [].
  function search() {
    const text = part("search").value;
    const lower = text.toLowerCase();
    let pattern = null;
    try {
      pattern = new RegExp(text, "i");
    } catch {
      // Half typed, or plain text.
    }
    graph.matches = text ? model.names.map(name => name.toLowerCase().includes(lower) || !!pattern?.test(name)) : null;
    const side = graph.byBase ? 1 : 0;
    const matched = text && formatShare(model.matched(graph.matches, side), model.sides[side].sum);
    part("matched").textContent = matched && "Matched " + matched;
    graph.draw();
    fillTable();
  }

  const heads = part("table").tHead.rows[0];
  for (const column of columns) {
    column.head = heads.appendChild(document.createElement("th"));
    button(column.head, column.title, () => {
      order = column;
      fillTable();
    });
  }
  heads.appendChild(document.createElement("th")).textContent = "Method";

  part("search").addEventListener("input", search);
  part("invert").addEventListener("change", event => graph.show(event.target.checked));
  part("reset").addEventListener("click", () => graph.zoom(graph.root));
  part("by-base")?.addEventListener("change", event => {
    graph.byBase = event.target.checked;
    graph.zoom(graph.root);
    search();
  });
  addEventListener("keydown", event => {
    if (event.key === "Escape") graph.zoom(graph.root);
  });
  graph.show(false);
  fillTable();
}

start(document.currentScript.parentElement);
