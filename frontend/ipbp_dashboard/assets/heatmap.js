// The Heads page's heatmap: its frame around the chosen cell, its zoom, its keys, and the arcs that choose its rows.
(() => {
  const MOST_NAMED_COLUMNS = 40;
  /** @type {Record<string, [number, number] | undefined>} */
  const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

  /** @typedef {{ figure: { data: any[], layout: any }, labels: string[], added: string | null, best: Best }} Overview */
  /** @typedef {Record<string, [number, number] | undefined>} Best Each label's best layer and head. */
  /** @typedef {[number, number]} Span The first and the last of some columns or rows. */
  /** @typedef {{ heads: string[], labels: string[], columns: Span, rows: Span, x: number, y: number }} Drawn */

  /** @type {Drawn | undefined} */
  let drawn;

  /** @type {(value: number, span: Span) => number} */
  const clamp = (value, [first, last]) => Math.min(last, Math.max(first, value));

  /** @type {(names: string[]) => Span} */
  const whole = (names) => [0, names.length - 1];

  /** @type {(text: string | undefined, names: string[]) => Span} */
  const readSpan = (text, names) => {
    const [first, last] = text ? text.split("-").map(Number) : whole(names);
    return first < names.length ? [first, clamp(last, whole(names))] : whole(names);
  };

  // pages/heads/heatmap.py describes how a zoom is written.
  /** @type {(view: Drawn) => string | null} */
  const writeZoom = ({ heads, labels, columns, rows }) => {
    const isWhole = columns[1] - columns[0] === heads.length - 1 && rows[1] - rows[0] === labels.length - 1;
    return isWhole ? null : `${columns.join("-")}.${rows.join("-")}`;
  };

  /** @type {(figure: Overview["figure"], key: Record<string, string>, view: Drawn) => Record<string, string>} */
  const keyInView = ({ data: [, dots], layout }, key, view) => {
    const { heads, columns, rows } = view;
    /** @type {(x: number, y: number) => boolean} */
    const holds = (x, y) => x === clamp(x, columns) && y === clamp(y, rows);
    /** @type {string} Each triangle is one move and two lines, from its tip. */
    const paths = layout.shapes.map((/** @type {{ path?: string }} */ shape) => shape.path).join("");
    const tips = [...paths.matchAll(/M([\d.-]+),([\d.-]+)L[\d.-]+,([\d.-]+)/g)].map((tip) => tip.slice(1).map(Number));
    const seen = tips.filter(([x, y]) => holds(Math.round(x), Math.round(y)));
    /** @type {string[][]} */
    const [dotted, greys] = [dots.x ?? [], layout.meta.grey];
    /** @type {Record<string, boolean>} */
    const shown = {
      frame: holds(view.x, view.y),
      dot: dotted.some((name, at) => holds(heads.indexOf(name), dots.y[at])),
      grey: greys.some((row, y) => [...row].some((mark, x) => mark === "1" && holds(x, y))),
      "†": layout.yaxis.ticktext
        .slice(rows[0], rows[1] + 1)
        .join("")
        .includes("†"),
      "▲": seen.some(([, tip, base]) => tip < base),
      "▼": seen.some(([, tip, base]) => tip > base),
    };
    return Object.fromEntries(Object.entries(key).filter(([symbol]) => shown[symbol] ?? true));
  };

  /** @type {(overview: Overview | null, zoom: string | null, label: string, layer: number, head: number) => unknown} */
  ipbp.frameCell = (overview, zoom, label, layer, head) => {
    if (!overview) return [dash_clientside.no_update, true];
    const { figure, labels } = overview;
    const heads = figure.data[0].x;
    const [columnText, rowText] = zoom?.split(".") ?? [];
    const columns = readSpan(columnText, heads);
    const rows = readSpan(rowText, labels);
    const x = heads.indexOf(`${layer}.${head}`);
    const y = labels[0] === "all" ? 0 : labels.indexOf(label);
    drawn = { heads, labels, columns, rows, x, y };

    // Plotly writes a zoom into the axes that it is given, so it gets a copy.
    const layout = structuredClone(figure.layout);
    layout.xaxis.range = [columns[0] - 0.5, columns[1] + 0.5];
    layout.yaxis.range = [rows[1] + 0.5, rows[0] - 0.5];
    const width = columns[1] - columns[0] + 1;
    const shownZoom = writeZoom(drawn);
    if (shownZoom) layout.meta.settings.zoom = shownZoom;
    if (shownZoom && width <= MOST_NAMED_COLUMNS) {
      Object.assign(layout.xaxis, { tickvals: heads, ticktext: heads, tickangle: -90, title: { text: "Head" } });
    }
    if (y >= 0) {
      const half = 0.5 + width / 480; // a narrow cell's frame stands a little outside it
      const line = { color: "#ff5c39", width: 2 };
      const frame = { type: "rect", x0: x - half, x1: x + half, y0: y - 0.5, y1: y + 0.5, line };
      const row = { ...frame, name: "row", xref: "paper", x0: 0, x1: 1, line: { ...line, width: 1.5 } };
      layout.shapes = [...(layout.shapes ?? []), row, frame];
      layout.meta.key.frame = `the chosen cell, ${labels[y]} in head ${heads[x]}`;
    }
    if (shownZoom) layout.meta.key = keyInView(figure, layout.meta.key, drawn);
    return [{ data: figure.data, layout }, !shownZoom];
  };

  // The chosen label always has a row. One that is not common is added, and goes again with the next choice.
  /** @type {(label: string, overview: Overview | null) => unknown} */
  ipbp.addRow = (label, overview) => {
    if (overview?.labels[0] === "all") return dash_clientside.no_update;
    const isRight = overview?.added ? overview.added === label : overview?.labels.includes(label);
    return isRight ? dash_clientside.no_update : label;
  };

  /** @type {(change: Record<string, number>, axis: string, names: string[], now: Span) => Span} */
  const spanAfter = (change, axis, names, now) => {
    if (`${axis}.autorange` in change) return whole(names);
    const ends = [change[`${axis}.range[0]`], change[`${axis}.range[1]`]];
    if (!ends.every(Number.isFinite)) return now;
    const first = clamp(Math.floor(Math.min(...ends) + 0.501), whole(names));
    return [first, clamp(Math.ceil(Math.max(...ends) - 0.501), [first, names.length - 1])];
  };

  // Any input but a drag in the chart ends the zoom.
  /** @type {(change: Record<string, number> | null) => unknown} */
  ipbp.zoomHeatmap = (change) => {
    if (dash_clientside.callback_context.triggered_id !== "heads-heatmap") return null;
    if (!drawn || !change || !Object.keys(change).some((name) => name.includes("range"))) {
      return dash_clientside.no_update;
    }
    // Dash ignores a change that repeats the last one.
    ipbp.set("heads-heatmap", { relayoutData: null });
    const columns = spanAfter(change, "xaxis", drawn.heads, drawn.columns);
    return writeZoom({ ...drawn, columns, rows: spanAfter(change, "yaxis", drawn.labels, drawn.rows) });
  };

  // The page's own link may still name the last cell, if a key was pressed just before.
  /** @type {(view: Drawn) => void} */
  const openHead = ({ heads, labels, x, y }) => {
    const link = document.querySelector("#heads-onward a");
    if (!(link instanceof HTMLAnchorElement)) return;
    const address = new URL(link.href);
    const [layer, head] = heads[x].split(".");
    address.searchParams.set("layer", layer);
    address.searchParams.set("head", head);
    if (y >= 0 && labels[y] !== "all") address.searchParams.set("label", labels[y]);
    ipbp.go(address.href);
  };

  /** @type {{ labels: string[], best: Best }} The label of each word in the tree beside the map. */
  let arcs = { labels: [], best: {} };

  /** @type {(arrows: { labels: string[], label: string } | null, overview: Overview | null) => void} */
  ipbp.followArcs = (arrows, overview) => {
    arcs = { labels: arrows?.labels ?? [], best: overview?.best ?? {} };
    requestAnimationFrame(() => {
      for (const part of document.querySelectorAll("#heads-arrows-drawn [data-word]")) {
        part.classList.toggle("chosen", arcs.labels[Number(part.getAttribute("data-word")) - 1] === arrows?.label);
      }
    });
  };

  /** @param {Event} event An arc chooses its label's row, and the best head in it. */
  const chooseArc = (event) => {
    const part = event.target instanceof Element && event.target.closest("#heads-arrows-drawn [data-word]");
    if (!part) return;
    event.preventDefault();
    const label = arcs.labels[Number(part.getAttribute("data-word")) - 1];
    ipbp.set("heads-label", { value: label });
    const best = arcs.best[label];
    if (!best) return;
    ipbp.set("heads-layer", { value: best[0] });
    ipbp.set("heads-head", { value: best[1] });
  };
  addEventListener("click", chooseArc);
  addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && chooseArc(event));

  addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (!drawn || !(target instanceof Element) || target.id !== "heads-keys" || event.altKey) return;
    if (key === "Enter") openHead(drawn);
    const step = STEPS[key];
    if (!step) return;
    event.preventDefault();
    drawn.x = clamp(drawn.x + step[0], drawn.columns);
    drawn.y = clamp(drawn.y + step[1], drawn.rows);
    const [layer, head] = ipbp.placeOf(drawn.heads[drawn.x]);
    if (drawn.labels[0] !== "all") ipbp.set("heads-label", { value: drawn.labels[drawn.y] });
    ipbp.set("heads-layer", { value: layer });
    ipbp.set("heads-head", { value: head });
  });
})();
