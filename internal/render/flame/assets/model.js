// The call tree lives in flat arrays. Frames, the objects that get drawn, are
// made only for what is wide enough to see, so size hardly affects drawing.

const ROOT = -1;

class Model {
  constructor(data) {
    this.names = data.names || [];
    this.name = Int32Array.from(data.name || []);
    this.sides = data.sides;
    const count = this.name.length;
    this.parent = new Int32Array(count);
    this.size = new Int32Array(count).fill(1); // of the subtree, in nodes
    for (let node = 0; node < count; node++) {
      let parent = node - 1;
      for (let up = data.up[node]; up > 0; up--) parent = this.parent[parent];
      this.parent[node] = parent;
    }
    for (let node = count - 1; node >= 0; node--) {
      if (this.parent[node] !== ROOT) this.size[this.parent[node]] += this.size[node];
    }
    for (const side of this.sides) {
      side.self = Float64Array.from(side.self || [], value => value * side.scale);
      side.total = side.self.slice();
      side.sum = side.functions.sum * side.scale;
      for (let node = count - 1; node >= 0; node--) {
        if (this.parent[node] !== ROOT) side.total[this.parent[node]] += side.total[node];
      }
    }
  }

  root(inverted) {
    const frame = { name: ROOT, node: ROOT, depth: 0, parent: null, values: this.sides.map(side => side.sum) };
    if (inverted) {
      frame.leaves = [];
      const [first, second = first] = this.sides;
      for (let node = 0; node < this.name.length; node++) {
        if (first.self[node] > 0 || second.self[node] > 0) frame.leaves.push(node);
      }
      frame.cursors = frame.leaves;
    }
    return frame;
  }

  children(frame) {
    return (frame.children ??= frame.leaves ? this.callers(frame) : this.callees(frame));
  }

  callees(frame) {
    const children = [];
    const end = frame.node === ROOT ? this.name.length : frame.node + this.size[frame.node];
    for (let node = frame.node + 1; node < end; node += this.size[node]) {
      const values = this.sides.map(side => side.total[node]);
      children.push({ name: this.name[node], node, depth: frame.depth + 1, parent: frame, values });
    }
    return children;
  }

  // An inverted frame holds the leaves under it, each with a cursor on the next caller.
  callers(frame) {
    const byName = new Map();
    let child;
    for (let i = 0; i < frame.cursors.length; i++) {
      const node = frame.cursors[i];
      if (node === ROOT) continue;
      if (child?.name !== this.name[node]) child = byName.get(this.name[node]);
      if (!child) {
        const values = this.sides.map(() => 0);
        child = { name: this.name[node], depth: frame.depth + 1, parent: frame, values, leaves: [], cursors: [] };
        byName.set(child.name, child);
      }
      const leaf = frame.leaves[i];
      child.leaves.push(leaf);
      child.cursors.push(this.parent[node]);
      for (let side = 0; side < this.sides.length; side++) child.values[side] += this.sides[side].self[leaf];
    }
    return [...byName.values()].sort((a, b) => b.values[0] - a.values[0] || a.name - b.name);
  }

  // matched is the cost of the stacks that have a matching frame, each counted once.
  matched(matches, side) {
    let sum = 0;
    for (let node = 0; node < this.name.length; ) {
      if (matches[this.name[node]]) {
        sum += this.sides[side].total[node];
        node += this.size[node];
      } else {
        node++;
      }
    }
    return sum;
  }
}

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const precise = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const unitSteps = { bytes: [1024, "B", "KiB", "MiB", "GiB", "TiB"], nanoseconds: [1000, "ns", "µs", "ms", "s"] };

function formatValue(value, unit) {
  const [step, ...units] = unitSteps[unit] || [];
  while (units.length > 1 && Math.abs(value) >= step) {
    value /= step;
    units.shift();
  }
  return (Math.abs(value) < 100 ? precise : whole).format(value) + (units.length ? " " + units[0] : "");
}

function formatShare(part, all) {
  return (all ? (100 * part) / all : 0).toFixed(1) + "%";
}
