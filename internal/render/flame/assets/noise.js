
const FALSE_FINDINGS = 0.05; // the chance of any, in one graph
const FEWEST_SAMPLES = 8;

// Noise tells whether chance explains a difference between a stretch of time and the rest. If nothing differs, each
// sample of a frame falls into the stretch with the stretch's share of the time. Chernoff's bound on that binomial
// holds for few samples too, and is divided among all frames and functions.
class Noise {
  constructor({ share, weight, slack }, model) {
    const tests = model.name.length + 2 * new Set(model.name).size + 1;
    Object.assign(this, { share, weight, slack, scale: model.sides[1].scale, needed: Math.log((2 * tests) / FALSE_FINDINGS) });
  }

  // The rest's value is scaled to the length of the stretch. Wall-clock samples come in rounds, of which a stretch may have one more or less.
  explains(selected, rest) {
    const excess = selected - rest;
    selected -= Math.sign(excess) * Math.min(Math.abs(excess), this.slack * Math.max(selected, rest));
    const inside = selected / this.weight, outside = rest / this.scale / this.weight, all = inside + outside;
    const term = (seen, expected) => (seen > 0 ? seen * Math.log(seen / expected) : 0);
    if (Math.max(inside, all * this.share) < FEWEST_SAMPLES) return true;
    return term(inside, all * this.share) + term(outside, all * (1 - this.share)) < this.needed;
  }

  // findings are the indexes of the names whose cost of one kind, self or total, differs.
  findings(model, kind) {
    const [selected, rest] = model.sides.map(side => side.functions[kind]);
    return new Set([...selected.keys()].filter(name => !this.explains(selected[name], rest[name])));
  }
}
