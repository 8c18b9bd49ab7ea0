
// explore shows the track and the time that the address names.
function explore(element) {
  const tracks = embeddedData(element), viewer = new Viewer(element), part = viewer.part;
  const form = part("choice"), fields = form.elements;
  const select = (from, to) => address.set({ from, to, zoom: "" });
  const heatmap = new Heatmap(part("heat"), ({ from, to }) => select(from / 1000, to / 1000));
  form.addEventListener("submit", event => {
    event.preventDefault();
    select(Math.min(fields.from.value, fields.to.value), Math.max(fields.from.value, fields.to.value));
  });
  fields.clear.addEventListener("click", () => select("", ""));
  for (const name of ["profile", "view"]) fields[name].addEventListener("change", () => address.set({ [name]: fields[name].value, zoom: "" }));

  // A replica's name stands for whichever of its recordings has most of the time, as after a restart.
  function choose(asked) {
    const name = address.get("profile");
    const overlap = track => (asked ? Math.max(0, Math.min(asked.to / 1000, track.to) - Math.max(asked.from / 1000, track.from)) : 0);
    const replica = (tracks.find(track => track.name === name || track.replica === name) ?? tracks[0]).replica;
    const own = tracks.filter(track => track.replica === replica);
    const named = own.find(track => track.name === name && (!asked || overlap(track) > 0));
    const recording = named ?? own.reduce((best, track) => (overlap(track) > overlap(best) ? track : best));
    const views = own.filter(track => track.name === recording.name);
    const track = views.find(track => track.view === address.get("view")) ?? views[0];
    offer(fields.profile, [...new Set(tracks.map(track => track.name))].map(name => [name, name]), track.name);
    offer(fields.view, views.map(track => [track.title, track.view]), track.view);
    return track;
  }

  function offer(field, options, chosen) {
    field.replaceChildren(...options.map(([text, value]) => new Option(text, value, false, value === chosen)));
  }

  function describe(track, samples, asked, stretch) {
    const span = ({ from, to }) => `${from / 1000}s to ${to / 1000}s`;
    const wanted = address.get("profile"), absent = wanted && !tracks.some(other => other.name === wanted || other.replica === wanted);
    const title = `${absent ? wanted + " has no profile. This is " : ""}${track.name}, ${track.title}: `;
    if (!stretch) return `${title}nothing was recorded from ${span(asked)}. It covers ${span(samples.all)}.`;
    if (!asked) return `${title}the whole window, ${span(stretch)}. Drag over a chart or the heatmap, or click a spike, to select a time.`;
    const others = tracks.filter(other => other.replica === track.replica && other.view === track.view && other !== track && other.from < asked.to / 1000 && other.to > asked.from / 1000);
    if (others.length) return `${title}${span(stretch)}. The rest of ${span(asked)} is in ${others.map(other => other.name).join(" and ")}, under Profile.`;
    const fitted = stretch.from === asked.from && stretch.to === asked.to ? "" : `, the nearest that its samples allow to ${span(asked)}`;
    return `${title}${span(stretch)}${fitted}.`;
  }

  let shown = {}, turn = 0;
  async function update() {
    const selection = address.selection(), mine = ++turn;
    const asked = selection && { from: Math.round(selection.from * 1000), to: Math.round(selection.to * 1000) };
    const track = choose(asked), key = JSON.stringify([asked, address.get("profile")]);
    if (track !== shown.track || key !== shown.key) {
      element.ariaBusy = true;
      const samples = await (track.samples ??= Samples.unpack(track.packed));
      if (mine !== turn) return;
      const stretch = asked ? samples.widen(asked) : samples.all;
      shown = { track, key, stretch, data: samples.graph(stretch, track) };
      fields.from.value = selection?.from ?? "";
      fields.to.value = selection?.to ?? "";
      fields.clear.disabled = !asked;
      heatmap.show(samples.data.heat, samples.all, asked && stretch);
      part("stretch").textContent = describe(track, samples, asked, stretch);
      part("notes").replaceChildren(...(track.notes ?? []).map(textContent => Object.assign(document.createElement("p"), { className: "flame-note", textContent })));
      part("command").hidden = !asked || !stretch;
    }
    if (asked && shown.stretch) {
      const { from, to } = shown.stretch;
      const flags = ["only", "threads"].filter(name => viewer.get(name) && (name !== "threads" || shown.data.thread)).map(name => " --" + name);
      part("command").textContent = `${track.command} --from ${from / 1000}s --to ${to / 1000}s${flags.join("")} --output selection.html`;
    }
    viewer.show(shown.data);
    element.ariaBusy = false;
  }
  address.watch(update);
}

explore(document.currentScript.parentElement);
