
// The charts over a run's time share one cursor and one selection. Times are in seconds on their axis.
const DRAG_PIXELS = 4, SPIKE_PIXELS = 6;
const timePlots = [...document.querySelectorAll(".plot[data-from]")];
const spikeLinks = [...document.querySelectorAll('td a[href^="#from="]')];
const spikes = spikeLinks.map(link => Object.fromEntries(new URLSearchParams(link.hash.slice(1))));

function timeAt(plot, percent) {
  return +plot.dataset.from + (Math.min(100, Math.max(0, percent)) / 100) * (plot.dataset.to - plot.dataset.from);
}

function percentAt(plot, seconds) {
  return Math.min(100, Math.max(0, (100 * (seconds - plot.dataset.from)) / (plot.dataset.to - plot.dataset.from)));
}

function showSelection(selection) {
  for (const plot of timePlots) {
    const shade = plot.querySelector(".selection");
    if ((shade.hidden = !selection)) continue;
    shade.style.left = percentAt(plot, selection.from) + "%";
    shade.style.right = 100 - percentAt(plot, selection.to) + "%";
  }
}

function select(values) {
  address.set({ zoom: "", ...values });
  showSelection(address.selection());
  const shows = document.querySelector("[data-shows-selection]");
  shows?.closest("section").scrollIntoView();
  shows?.querySelector("[role=application]")?.focus({ preventScroll: true });
}

// A drag is no more exact than its pixels, so it takes the 20 ms steps of the samples.
function between(a, b) {
  return { from: Math.floor(Math.min(a, b) * 50 + 1e-6) / 50, to: Math.ceil(Math.max(a, b) * 50 - 1e-6) / 50 };
}

function selectSpikeNear(plot, seconds, reach = (SPIKE_PIXELS * (plot.dataset.to - plot.dataset.from)) / plot.clientWidth) {
  const away = spike => Math.max(0, spike.from - seconds, seconds - spike.to);
  const [nearest] = spikes.filter(spike => away(spike) <= reach).sort((a, b) => away(a) - away(b));
  if (nearest) select(nearest);
}

for (const plot of timePlots) {
  plot.append(Object.assign(element("div", "selection"), { hidden: true }), Object.assign(element("div", "cursor"), { hidden: true }));
  const timeOf = event => timeAt(plot, (100 * (event.clientX - plot.getBoundingClientRect().left)) / plot.clientWidth);
  let press = null, cursor = null, anchor = null;
  const dragged = event => press && Math.abs(event.clientX - press.clientX) >= DRAG_PIXELS;
  const giveUp = () => {
    press = anchor = null;
    showSelection(address.selection());
  };
  plot.addEventListener("pointerdown", event => {
    if (event.button) return;
    press = event;
    plot.setPointerCapture(event.pointerId);
  });
  plot.addEventListener("pointermove", event => dragged(event) && showSelection(between(timeOf(press), timeOf(event))));
  plot.addEventListener("pointerup", event => {
    if (dragged(event)) select(between(timeOf(press), timeOf(event)));
    else if (press) selectSpikeNear(plot, timeOf(event));
    giveUp();
  });
  plot.addEventListener("pointercancel", giveUp);
  plot.addEventListener("keydown", event => {
    if (event.key === "Escape") {
      address.set({ from: "", to: "" });
      giveUp();
    } else if (event.key === "Enter" && anchor !== null && anchor !== cursor) {
      select(between(anchor, cursor));
      giveUp();
    } else if (event.key === "Enter" && cursor !== null) {
      selectSpikeNear(plot, cursor, 1); // the keys move by samples, a second apart
    }
  });
  plot.addEventListener("readout", ({ detail: { x, extend } }) => {
    const seconds = x === null ? null : timeAt(plot, x);
    dispatchEvent(new CustomEvent("timecursor", { detail: { seconds, source: plot } }));
    if (extend) showSelection(between((anchor ??= cursor ?? seconds), seconds));
    else if (anchor !== null) giveUp();
    cursor = seconds;
  });
}

addEventListener("timecursor", ({ detail: { seconds, source } }) => {
  for (const plot of timePlots) {
    const line = plot.querySelector(".cursor");
    line.hidden = seconds === null || plot === source;
    if (!line.hidden) line.style.left = percentAt(plot, seconds) + "%";
  }
});

spikeLinks.forEach((link, i) => {
  link.closest("tr").addEventListener("click", event => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || (event.target !== link && String(getSelection()))) return;
    event.preventDefault();
    select(spikes[i]);
  });
});

address.watch(() => showSelection(address.selection()));
if (address.selection()) document.querySelector("[data-shows-selection]")?.closest("section").scrollIntoView();
