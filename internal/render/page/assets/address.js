// The address holds what a page shows, after the #, so that it can be shared and the back button undoes a step.
const address = {
  get(key) {
    return new URLSearchParams(location.hash.slice(1)).get(key) ?? "";
  },

  // An empty value removes its key. With replace, the history gets no new step.
  set(changes, replace) {
    const values = new URLSearchParams(location.hash.slice(1)), before = values.toString();
    for (const [key, value] of Object.entries(changes)) values.set(key, value);
    for (const [key, value] of [...values]) if (!value) values.delete(key);
    if (values.toString() === before) return;
    history[replace ? "replaceState" : "pushState"](null, "", "#" + values);
    dispatchEvent(new Event("hashchange"));
  },

  // watch calls update now, and after each change.
  watch(update) {
    addEventListener("hashchange", update);
    update();
  },

  // selection is the selected time in seconds on the charts' axis, or null.
  selection() {
    const [from, to] = ["from", "to"].map(key => parseFloat(this.get(key)));
    return isFinite(to - from) && from < to ? { from, to } : null;
  },
};

