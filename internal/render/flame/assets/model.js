// The call tree lives in flat arrays. Frames, the objects that get drawn, are
// made only for what is wide enough to see, so size hardly affects drawing.

const ROOT = -1;
const CLASS_PREFIX = "[class ";

function parentsOf(up) {
  const parents = new Int32Array(up.length);
  for (let node = 0; node < up.length; node++) {
    let parent = node - 1;
    for (let levels = up[node]; levels > 0; levels--) parent = parents[parent];
    parents[node] = parent;
  }
  return parents;
}

// arrange gives the tree of the stacks that have a value, under their threads if asked, and the node at which each ends.
function arrange(data, byThread) {
  const parents = parentsOf(data.up);
  let last = ROOT;
  const ends = data.leaf.map(step => (last += step));
  const stacks = [...ends.keys()].filter(stack => data.sides.some(side => side.values[stack] > 0));
  const threadOf = stack => (byThread ? data.thread[stack] : ROOT);
  if (byThread) stacks.sort((a, b) => threadOf(a) - threadOf(b) || a - b);
  const name = [], parent = [], leaves = new Map();
  const add = (id, above) => (name.push(id), parent.push(above) - 1);
  // A node of the data has a copy under each thread. Those before firstCopy are of other threads.
  const copies = new Int32Array(parents.length).fill(ROOT);
  let thread = ROOT, top = ROOT, firstCopy = 0;
  for (const stack of stacks) {
    if (threadOf(stack) !== thread) firstCopy = top = add((thread = threadOf(stack)), ROOT);
    const missing = [];
    let node = ends[stack];
    for (; node !== ROOT && copies[node] < firstCopy; node = parents[node]) missing.push(node);
    let above = node === ROOT ? top : copies[node];
    while (missing.length) above = copies[(node = missing.pop())] = add(data.name[node], above);
    leaves.set(stack, above);
  }
  return { name: Int32Array.from(name), parent: Int32Array.from(parent), leaves };
}

class Model {
  constructor(data, byThread) {
    const { name, parent, leaves } = arrange(data, byThread);
    Object.assign(this, { names: data.names, name, parent, size: new Int32Array(name.length).fill(1) });
    this.addUp(this.size); // of each subtree, in nodes
    this.sides = data.sides.map(({ scale, values }) => {
      const self = new Float64Array(name.length);
      for (const [stack, node] of leaves) self[node] += values[stack] * scale;
      const total = this.addUp(self.slice());
      return { scale, self, total, sum: self.reduce((sum, value) => sum + value, 0), functions: this.byFunction(self, total) };
    });
  }

  addUp(values) {
    for (let node = values.length - 1; node >= 0; node--) {
      if (this.parent[node] !== ROOT) values[this.parent[node]] += values[node];
    }
    return values;
  }

  // Recursion counts once, and the cost of a class is that of the function before it.
  byFunction(self, total) {
    const count = this.names.length;
    const costs = { self: new Float64Array(count), total: new Float64Array(count) }, countedTo = new Int32Array(count);
    const isClass = this.names.map(name => name.startsWith(CLASS_PREFIX));
    this.name.forEach((name, node) => {
      costs.self[isClass[name] && this.parent[node] !== ROOT ? this.name[this.parent[node]] : name] += self[node];
      if (node < countedTo[name]) return;
      costs.total[name] += total[node];
      countedTo[name] = node + this.size[node];
    });
    return costs;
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
