
// Samples are those of one track, in bins of time. Times are in milliseconds on the charts' axis.
class Samples {
  static async unpack(packed) {
    const bytes = Uint8Array.from(atob(packed), letter => letter.charCodeAt(0));
    return new Samples(await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json());
  }

  constructor(data) {
    let at = 0;
    this.data = data;
    this.edges = data.edges.map(step => (at += step));
    this.all = { from: this.edges[0], to: this.edges.at(-1) };
  }

  // widen gives the whole bins that a stretch touches, or null if there are none.
  widen({ from, to }) {
    if (!this.covered({ from, to })) return null;
    return { from: this.edges.findLast(edge => edge <= from) ?? this.all.from, to: this.edges.find(edge => edge >= to) ?? this.all.to };
  }

  covered({ from, to }) {
    return this.data.covered.reduce((sum, [start, end]) => sum + Math.max(0, Math.min(to, end) - Math.max(from, start)), 0);
  }

  // graph gives a Viewer's data for a stretch, against the rest if there is any. Without a stretch it is empty.
  graph(stretch, { round, only }) {
    const { cells, bins, counts } = this.data;
    const inside = new Float64Array(this.data.leaf.length), outside = inside.slice();
    for (let stack = 0, cell = 0; stretch && stack < inside.length; stack++) {
      for (let end = cell + cells[stack], bin = 0; cell < end; cell++) {
        const at = this.edges[(bin += bins[cell])];
        (stretch.from <= at && at < stretch.to ? inside : outside)[stack] += counts[cell];
      }
    }
    const share = stretch ? this.covered(stretch) / this.covered(this.all) : 1;
    const graph = { ...this.data, type: "samples", unit: "count", sides: [{ scale: 1, values: inside }] };
    if (share < 1 && !only) {
      graph.sides.push({ scale: share / (1 - share), values: outside });
      graph.selection = { share, weight: 1, slack: round / this.covered(stretch) };
    }
    return graph;
  }
}
