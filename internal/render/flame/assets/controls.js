
const SWITCHES = ["invert", "threads", "only", "by-base"];

// Viewer is a graph with its controls and table. What they are set to lives in the page's address alone.
class Viewer {
  constructor(element) {
    const part = (this.part = name => element.querySelector(".flame-" + name));
    // The later graphs of a page number their keys.
    const position = [...document.querySelectorAll(".flame")].indexOf(element);
    this.key = name => (position ? name + (position + 1) : name);
    const set = (changes, replace) => address.set(Object.fromEntries(Object.entries(changes).map(([name, value]) => [this.key(name), value])), replace);
    this.graph = new Graph(part("scroll"), {
      point: frame => frame && this.point(frame),
      choose: frame => set({ zoom: this.graph.pathTo(frame).join(";") }),
    });
    this.table = new FunctionTable(part("table"), name => {
      set({ search: "^" + name.replace(/[.*+?^${}()|[\]\\]/g, "\\$&") + "$" });
      part("search").scrollIntoView();
    });
    // Typing on is no new step of the history.
    part("search").addEventListener("input", event => set({ search: event.target.value }, !!this.get("search")));
    part("reset").addEventListener("click", () => set({ zoom: "" }));
    for (const name of SWITCHES) {
      const newTree = name === "invert" || name === "threads";
      part(name).addEventListener("change", event => set({ [name]: event.target.checked ? "1" : "", ...(newTree && { zoom: "" }) }));
    }
    addEventListener("keydown", event => {
      const mine = element.contains(event.target) || (event.target === document.body && document.body.matches(".flame-page"));
      if (!mine || event.altKey || event.ctrlKey || event.metaKey) return;
      if (event.key === "Escape") return set({ zoom: "" });
      if (event.target.matches("select, input:not([type=checkbox])")) return;
      if (event.key === "/") part("search").focus();
      else if (event.key.toLowerCase() === "i") part("invert").click();
      else return;
      event.preventDefault();
    });
    const fold = element.closest("details");
    if (fold && ["zoom", "search", ...SWITCHES].some(name => this.get(name))) fold.open = true;
  }

  get(name) {
    return address.get(this.key(name));
  }

  // show draws data as the address says. It builds anew only what has changed.
  show(data) {
    const { part, graph } = this;
    const offered = { invert: true, threads: !!data.thread, only: !!data.selection, "by-base": data.sides.length > 1 && !(data.selection && this.get("only")) };
    const on = {};
    for (const name of SWITCHES) {
      part(name).checked = on[name] = offered[name] && !!this.get(name);
      part(name).parentElement.hidden = !offered[name];
    }
    const shape = [on.threads, on.only, on.invert].join();
    if (data !== this.data || shape !== this.shape) {
      Object.assign(this, { data, shape });
      this.build(data, on);
    }
    graph.byBase = on["by-base"];
    this.search(this.get("search"));
    graph.zoom(this.get("zoom").split(";"));
    part("reset").disabled = !graph.focus.parent;
    this.point(graph.focus);
  }

  build(data, on) {
    const model = (this.model = new Model(on.only ? { ...data, sides: data.sides.slice(0, 1) } : data, on.threads));
    const noise = data.selection && !on.only ? new Noise(data.selection, model) : null;
    const named = new Set(data.significant?.map(name => model.names.indexOf(name)));
    const findings = noise ? { self: noise.findings(model, "self"), total: noise.findings(model, "total") } : { self: named, total: named };
    this.format = value => formatValue(value, data.unit);
    this.suffix = (unitSteps[data.unit] ? "" : " " + data.type) + (data.per ? " per " + data.per : "");
    this.graph.show(model, noise, on.invert);
    this.table.show(model, columnsOf(model, this.format, findings, !!noise));
    this.part("legend").hidden = model.sides.length < 2;
    this.part("by-base").nextElementSibling.textContent = noise ? "Widths of the rest" : "Widths of the base";
    this.part("finding").hidden = !data.selection;
    this.part("finding").textContent = data.selection ? this.finding(noise, findings) : "";
  }

  finding(noise, findings) {
    const [selected, rest] = this.model.sides;
    const has = `This time has ${this.format(selected.sum)}${this.suffix}`;
    const few = selected.sum > 0 && selected.sum / this.data.selection.weight < 100 ? " With so few samples, the widths are rough." : "";
    if (!noise) return `${has}.${few}`;
    const count = new Set([...findings.self, ...findings.total]).size;
    const outcome = count
      ? `${count === 1 ? "1 method differs" : whole.format(count) + " methods differ"} beyond sampling noise. Grey frames do not.`
      : "No method differs beyond sampling noise.";
    return `${has}, where the rest has ${this.format(rest.sum)} in as long a time. ${outcome}${few}`;
  }

  figures({ values: [now, before] }) {
    const [candidate, base] = this.model.sides, { format, suffix, graph: { noise } } = this;
    if (!base) return `${format(now)}${suffix} (${formatShare(now, candidate.sum)})`;
    const change = before ? (now > before ? "+" : "") + formatShare(now - before, before) : "new";
    if (noise) return `${format(now)}${suffix}, usually ${format(before)} (${noise.explains(now, before) ? "in noise" : change})`;
    return `${format(before)} → ${format(now)}${suffix} (${change})`;
  }

  point(frame) {
    const any = this.model.sides.some(side => side.sum);
    this.part("figures").textContent = any ? this.figures(frame) : "No samples";
    this.part("name").textContent = any ? this.graph.label(frame) : "";
  }

  // A name matches as plain text or as a pattern: Java's names are full of $ and [].
  search(text) {
    const { part, model, graph } = this;
    if (part("search").value !== text) part("search").value = text;
    const lower = text.toLowerCase();
    let pattern = null;
    try {
      pattern = new RegExp(text, "i");
    } catch {
      // Half typed, or plain text.
    }
    graph.matches = text ? model.names.map(name => name.toLowerCase().includes(lower) || !!pattern?.test(name)) : null;
    const side = graph.byBase ? 1 : 0;
    part("matched").textContent = text && "Matched " + formatShare(model.matched(graph.matches, side), model.sides[side].sum);
    this.table.fill(graph.matches);
  }
}

function embeddedData(element) {
  return JSON.parse(element.querySelector('script[type="application/json"]').textContent);
}

function showEmbedded(element) {
  const viewer = new Viewer(element), data = embeddedData(element);
  address.watch(() => viewer.show(data));
}
