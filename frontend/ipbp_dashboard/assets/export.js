// Saving any chart as vector SVG, as PNG, or as its numbers in CSV, each with the settings that made it.
window.ipbp = window.ipbp || {};

(() => {
  const SVG = "http://www.w3.org/2000/svg";
  const PNG_SCALE = 3;
  const CAPTION_LINE = 13;
  const LONGEST_SETTING = 300;
  const KEY_LINE = 16;

  const node = (tag, attributes, text = "") => {
    const made = document.createElementNS(SVG, tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.textContent = text.toWellFormed().replace(/[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g, "\ufffd");
    return made;
  };

  // The address holds every setting of the view. A figure that only some of them made carries its own.
  const settingsOf = (chart) => {
    const own = chart.querySelector(".js-plotly-plot").layout.meta?.settings;
    const chosen = [...new URLSearchParams(own ?? location.search)].map(([name, value]) => [name, value.slice(0, LONGEST_SETTING)]);
    return {
      chart: chart.closest(".card").querySelector("h2").textContent,
      page: ipbp.path(),
      ...(!own?.sweep && { probe: document.getElementById("probe-name").textContent }),
      ...Object.fromEntries(chosen),
      source: own?.source ?? [...document.querySelectorAll(".provenance")].filter((each) => each.checkVisibility()).map((each) => each.textContent).join(" · "),
    };
  };

  const channels = (colour) => {
    const canvas = document.createElement("canvas").getContext("2d");
    canvas.fillStyle = colour; // which reads back as #rrggbb
    return [1, 3, 5].map((at) => parseInt(canvas.fillStyle.slice(at, at + 2), 16));
  };

  const colourScale = ({ colorscale, zmin, zmax }) => {
    const stops = colorscale.map(([at, colour]) => [at, channels(colour)]);
    return (value) => {
      const share = Math.min(1, Math.max(0, (value - zmin) / (zmax - zmin || 1)));
      const next = Math.max(1, stops.findIndex(([at]) => at >= share));
      const [[from, low], [to, high]] = [stops[next - 1], stops[next]];
      return `rgb(${low.map((part, at) => Math.round(part + ((high[at] - part) * (share - from)) / (to - from)))})`;
    };
  };

  // Plotly draws a heatmap as a bitmap. Every heatmap here has its cells at whole-number positions.
  const cells = (trace, { xaxis, yaxis }) => {
    const group = node("g", { class: "cells", "shape-rendering": "crispEdges" });
    const colour = colourScale(trace);
    const extent = (axis, at, gap) => {
      const [start, end] = [axis.l2p(at - 0.5), axis.l2p(at + 0.5)].sort((a, b) => a - b);
      return [(start + gap / 2).toFixed(2), Math.max(end - start - gap, 0.1).toFixed(2)];
    };
    trace.z.forEach((values, row) => {
      const [y, height] = extent(yaxis, row, trace.ygap);
      values.forEach((value, column) => {
        const [x, width] = extent(xaxis, column, trace.xgap);
        if (Number.isFinite(value)) group.append(node("rect", { x, y, width, height, fill: colour(value) }));
      });
    });
    return group;
  };

  // charts/exports.py names the symbols. Those that are not shapes are characters.
  const symbol = (name, plot) => {
    if (name === "dot") return node("circle", { cx: 5, cy: -4, r: 2.5, fill: "#fff", stroke: "#1c2430" });
    const square = { y: -9, width: 10, height: 10 };
    if (name === "grey") return node("rect", { ...square, fill: plot.layout.plot_bgcolor });
    if (name === "frame") return node("rect", { ...square, fill: "none", stroke: "#ff5c39", "stroke-width": 2 });
    return node("text", { x: 5, "text-anchor": "middle" }, name);
  };

  const keyOf = (plot, top) => {
    const key = node("g", { class: "key", "font-family": "Helvetica, Arial, sans-serif", "font-size": 11, fill: "#1c2430" });
    Object.entries(plot.layout.meta?.key ?? {}).forEach(([name, meaning], at) => {
      const line = node("g", { transform: `translate(8 ${top + KEY_LINE * (at + 1) - 4})` });
      line.append(symbol(name, plot), node("text", { x: 16 }, meaning));
      key.append(line);
    });
    return key;
  };

  const vectorImage = async (plot, settings) => {
    const { width, height } = plot._fullLayout;
    const text = await Plotly.toImage(plot, { format: "svg", width, height, imageDataOnly: true });
    const svg = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
    const heatmaps = plot._fullData.filter((trace) => trace.type === "heatmap");
    svg.querySelectorAll(".hm image").forEach((image, at) => image.replaceWith(cells(heatmaps[at], plot._fullLayout)));

    const key = keyOf(plot, height);
    svg.append(key);
    return captionedImage(svg, width, height + KEY_LINE * key.children.length, settings);
  };

  const captionedImage = (svg, width, foot, settings) => {
    const { chart, source, ...chosen } = settings;
    const caption = `IPBP · ${chart} · ${Object.entries(chosen).map((pair) => pair.join(" ")).join(", ")} · ${source}`;
    const lines = caption.match(new RegExp(`\\S.{0,${Math.floor(width / 5.6)}}(?=\\s|$)|\\S+`, "gu"));
    const total = foot + CAPTION_LINE * lines.length + 10;
    const style = { class: "settings", "font-family": "Helvetica, Arial, sans-serif", "font-size": 9, fill: "#5d6878" };
    const footer = node("g", style);
    lines.forEach((line, at) => footer.append(node("text", { x: 8, y: foot + CAPTION_LINE * (at + 1) }, line)));
    svg.prepend(node("desc", {}, JSON.stringify(settings)), node("rect", { width, height: total, fill: "#fff" }));
    svg.append(footer);
    svg.setAttribute("height", total);
    svg.setAttribute("viewBox", `0 0 ${width} ${total}`);
    return new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  };

  const captionedCopy = (svg, settings) => {
    const copy = svg.cloneNode(true);
    const { width, height } = svg.viewBox.baseVal;
    const page = node("svg", { width });
    copy.removeAttribute("style");
    page.append(copy);
    return captionedImage(page, width, height, settings);
  };

  const bitmap = async (svg) => {
    const image = Object.assign(new Image(), { src: URL.createObjectURL(svg) });
    await image.decode();
    const canvas = new OffscreenCanvas(image.width * PNG_SCALE, image.height * PNG_SCALE);
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    URL.revokeObjectURL(image.src);
    return canvas.convertToBlob({ type: "image/png" });
  };

  const csvCell = (value) => {
    if (typeof value === "number") return Number.isFinite(value) ? +value.toPrecision(9) : "";
    // A spreadsheet would run text that starts like this as a formula.
    const text = String(value ?? "").replace(/^(?=\s*[=+\-@]|[\t\r])/, "'");
    return `"${text.replaceAll('"', '""')}"`;
  };

  // A zoom shapes only the picture, and the table has every cell.
  const table = async (plot, { zoom, ...settings }) => csvFile(JSON.parse(plot.layout.meta.columns), settings);

  // charts/exports.py describes the columns.
  const csvFile = (columns, settings) => {
    const length = Math.max(0, ...columns.map(({ values, repeat }) => values.length * repeat));
    const cellsAt = (row) => columns.map(({ values, repeat }) => values[Math.floor(row / repeat) % values.length]);
    const header = [...columns.map(({ name }) => name), ...Object.keys(settings).map((name) => `setting: ${name}`)];
    const lines = [header, ...Array.from({ length }, (_, row) => [...cellsAt(row), ...Object.values(settings)])];
    // The byte-order mark makes Excel read UTF-8.
    return new Blob(["\ufeff", ...lines.map((line) => `${line.map(csvCell).join(",")}\r\n`)], { type: "text/csv" });
  };

  Object.assign(ipbp, { svgNode: node, captionedCopy, csvFile, bitmap });

  addEventListener("click", async (event) => {
    const format = event.target.dataset?.export;
    if (!format) return;
    const chart = event.target.closest(".chart");
    const plot = chart.querySelector(".js-plotly-plot");
    try {
      if (!plot?._fullData?.length) throw new Error("This chart has nothing to export yet.");
      const blob = await (format === "csv" ? table : vectorImage)(plot, settingsOf(chart));
      ipbp.save(format === "png" ? await bitmap(blob) : blob, `${chart.querySelector(".dash-graph").id}.${format}`);
    } catch (error) {
      ipbp.fail(error);
    }
  });
})();
