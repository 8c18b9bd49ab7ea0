
// Saves a chart as an SVG file that needs no page: its title, legend and note are drawn, and its styles are written out.
const EXPORTED_STYLES = [
  "fill", "stroke", "stroke-width", "stroke-dasharray", "stroke-linecap", "stroke-linejoin", "opacity", "display",
  "font-size", "text-anchor", "dominant-baseline", "overflow",
];

function svgElement(parent, tag, attributes, text) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text ?? "";
  return parent ? parent.appendChild(node) : node;
}

function styledCopy(original, width, height) {
  const copy = original.cloneNode(true), copies = [...copy.querySelectorAll("*")];
  original.querySelectorAll("*").forEach((node, i) => {
    const style = getComputedStyle(node);
    for (const name of EXPORTED_STYLES) copies[i].setAttribute(name, style.getPropertyValue(name));
  });
  for (const link of copy.querySelectorAll("a")) link.remove();
  // Few programs other than browsers keep a stroke's width under scaling, so the paths get their final size.
  for (const layer of copy.querySelectorAll("[viewBox]")) {
    layer.removeAttribute("viewBox");
    for (const path of layer.children) {
      path.setAttribute("d", path.getAttribute("d").replace(/([\d.]+) ([\d.]+)/g, (_, x, y) => `${((x * width) / 100).toFixed(1)} ${((y * height) / 100).toFixed(1)}`));
    }
  }
  return copy;
}

function chartAsSVG(figure) {
  const width = 960, left = 76, plotWidth = width - left - 28, plotHeight = 240, style = getComputedStyle(figure);
  const svg = svgElement(null, "svg", { width, "font-family": "system-ui, sans-serif", "font-size": 13, fill: style.color });
  svgElement(svg, "rect", { width: "100%", height: "100%", fill: style.backgroundColor });
  svgElement(svg, "text", { x: 14, y: 24, "font-size": 15, "font-weight": 600 }, figure.querySelector("strong").textContent);
  const pen = Object.assign(document.createElement("canvas").getContext("2d"), { font: "13px system-ui, sans-serif" });
  let x = 14, y = 46;
  // place finds room for a text, on the next line if need be.
  const place = (text, extra) => {
    const needed = pen.measureText(text).width + extra;
    if (x + needed > width && x > 14) [x, y] = [14, y + 18];
    return (x += needed) - needed;
  };
  for (const key of figure.querySelectorAll("figcaption .key")) {
    const at = place(key.textContent, 38), round = key.matches(".round"), fill = getComputedStyle(key, "::before").backgroundColor;
    svgElement(svg, "rect", { x: at + (round ? 6 : 0), y: y - (round ? 8 : 6), width: round ? 8 : 14, height: round ? 8 : 3, rx: 4, fill });
    svgElement(svg, "text", { x: at + 20, y }, key.textContent);
  }
  const plot = svg.appendChild(styledCopy(figure.querySelector(".plot > svg"), plotWidth, plotHeight));
  for (const [name, value] of Object.entries({ x: left, y: y + 28, width: plotWidth, height: plotHeight, overflow: "visible" })) plot.setAttribute(name, value);
  [x, y] = [14, y + 28 + plotHeight + 42];
  for (const part of figure.querySelector(":scope > .small")?.textContent.split(/(?<=\.) /) ?? []) {
    svgElement(svg, "text", { x: place(part, 6), y, opacity: 0.7 }, part);
  }
  svg.setAttribute("height", y + 12);
  svg.setAttribute("viewBox", `0 0 ${width} ${y + 12}`);
  return new XMLSerializer().serializeToString(svg);
}

for (const figure of document.querySelectorAll(".chart:has(.plot)")) {
  const title = figure.querySelector("strong").textContent;
  const button = figure.querySelector("figcaption").appendChild(element("button", "export", "SVG"));
  button.ariaLabel = button.title = `Save "${title}" as SVG`;
  button.addEventListener("click", () => {
    const link = document.createElement("a");
    link.href = "data:image/svg+xml;charset=utf-8," + encodeURIComponent(chartAsSVG(figure));
    link.download = (title.toLowerCase().match(/[a-z0-9]+/g) ?? ["chart"]).join("-") + ".svg";
    link.click();
  });
}
