
const TABLE_ROWS = 50;

// columnsOf describes a model's table. findings has the names that moved beyond their noise, by kind of cost.
function columnsOf(model, format, findings, isSelection) {
  const [candidate, base] = model.sides;
  const cost = (side, kind) => name => side.functions[kind][name];
  const change = kind => name => cost(candidate, kind)(name) - cost(base, kind)(name);
  const share = value => formatShare(value, candidate.sum);
  const signed = value => (value > 0 ? "+" : "") + format(value);
  if (!base) {
    return [
      { title: "Self", value: cost(candidate, "self"), text: format },
      { title: "Self %", value: cost(candidate, "self"), text: share },
      { title: "Total", value: cost(candidate, "total"), text: format },
      { title: "Total %", value: cost(candidate, "total"), text: share },
    ];
  }
  // In a stretch of time most changes are chance, so they are not given as figures.
  const moved = (title, kind) => ({ title, value: change(kind), text: signed, findings: findings[kind], hidesNoise: isSelection });
  if (isSelection) {
    const selected = { title: "Self", value: cost(candidate, "self"), text: format, first: findings.self };
    return [selected, { title: "Self, as usual", value: cost(base, "self"), text: format }, moved("Self change", "self"), moved("Total change", "total")];
  }
  return [
    { ...moved("Self change", "self"), first: findings.self },
    { title: "Base self", value: cost(base, "self"), text: format },
    { title: "Candidate self", value: cost(candidate, "self"), text: format },
    moved("Total change", "total"),
  ];
}

// FunctionTable lists the top functions, or those that a search matches.
class FunctionTable {
  constructor(element, choose) {
    Object.assign(this, { element, choose });
  }

  show(model, columns) {
    Object.assign(this, { model, columns, order: columns[0] });
    const heads = this.element.tHead.rows[0];
    heads.replaceChildren();
    for (const column of columns) {
      column.head = heads.appendChild(document.createElement("th"));
      addButton(column.head, column.title, () => {
        this.order = column;
        this.fill(this.matches);
      });
    }
    heads.appendChild(document.createElement("th")).textContent = "Method";
  }

  fill(matches) {
    this.matches = matches;
    const { model, columns, order } = this;
    for (const column of columns) column.head.ariaSort = column === order ? "descending" : null;
    const weights = model.names.map((_, name) => Math.abs(order.value(name)));
    const first = name => !!(order.first ?? (order.hidesNoise ? order.findings : null))?.has(name);
    const differs = name => columns.some(column => column.findings?.has(name));
    const present = name => model.sides.some(side => side.functions.total[name] > 0);
    const names = [...weights.keys()].filter(name => (matches ? matches[name] && present(name) : weights[name] > 0 || differs(name)));
    const body = this.element.tBodies[0];
    body.replaceChildren();
    for (const name of names.sort((a, b) => first(b) - first(a) || weights[b] - weights[a]).slice(0, TABLE_ROWS)) {
      const row = body.insertRow();
      for (const column of columns) {
        const cell = row.insertCell(), value = column.value(name), found = column.findings?.has(name);
        cell.textContent = column.hidesNoise && !found ? "in noise" : column.text(value);
        if (found) cell.className = value > 0 ? "flame-more" : "flame-less";
      }
      addButton(row.insertCell(), model.names[name], () => this.choose(model.names[name]));
    }
  }
}

function addButton(cell, text, action) {
  Object.assign(cell.appendChild(document.createElement("button")), { type: "button", textContent: text, onclick: action });
}
