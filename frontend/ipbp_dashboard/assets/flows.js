// A traced pair's flows, as arrows under its tree. Each has a row of its own, and a click on it switches the flow off.
window.ipbp = window.ipbp || {};

(() => {
  /**
   * @typedef {{ name: string, query: number, key: number, value: number, figure: string, told: string }} Arrow
   * @typedef {{ tree: { title: string }, arrows: Arrow[], columns: object[], settings: object, notes: string[] }} Drawn
   */
  const ROW = 22;
  const SIDE = 40; // the room for a head's name before the first word, and for a figure after the last
  const GAP = 12;
  const [FOR, AGAINST, GUIDE] = ["#2456a6", "#b8480a", "#dfe4ec"];
  /** @type {Drawn | null} */
  let shown = null;
  /** @type {string[]} */
  let off = [];

  /** @param {Arrow} flow @param {number} from @param {number} to @param {number} weight From 0 to 1. */
  const arrow = (flow, from, to, weight) => {
    const { svgNode: node } = ipbp;
    const back = to > from ? -9 : 9;
    const line = { class: "stroke", fill: "none", stroke: "currentColor", "stroke-width": 1 + 3 * weight };
    const text = { y: 4, "font-size": 12, fill: "currentColor", stroke: "#fff", "paint-order": "stroke" };
    const label = { ...text, "stroke-width": 4, direction: "ltr" };
    const shape =
      from === to
        ? [node("circle", { ...line, cx: to, r: 5.5 })]
        : [
            node("path", { ...line, d: `M${from} 0H${to + back}` }),
            node("circle", { cx: from, r: 4, fill: "currentColor" }),
            node("path", { d: `M${to} 0l${back} -5.5v11z`, fill: "currentColor" }),
          ];
    const [head] = flow.name.split(":");
    return [
      ...shape,
      node("text", { ...label, x: Math.min(from, to) - GAP, "text-anchor": "end", "font-weight": 700 }, head),
      node("text", { ...label, x: Math.max(from, to) + GAP, "text-anchor": "start" }, flow.figure),
    ];
  };

  /** @param {SVGSVGElement} svg The tree, which grows to hold them. @param {Arrow[]} arrows */
  const addArrows = (svg, arrows) => {
    const { svgNode: node } = ipbp;
    const { width, height: top } = svg.viewBox.baseVal;
    const [whole, bottom] = [width + 2 * SIDE, top + ROW * arrows.length];
    /** @param {number} word ROOT has no place in the tree, and so stands at its edge. */
    const x = (word) => Number(svg.querySelector(`.word[data-word="${word}"] .form`)?.getAttribute("x") ?? 8);
    const largest = Math.max(...arrows.map(({ value }) => Math.abs(value)));
    for (const word of new Set(arrows.flatMap(({ query, key }) => [query, key]))) {
      svg.append(node("path", { d: `M${x(word)} ${top - GAP}V${bottom}`, stroke: GUIDE }));
    }
    arrows.forEach((flow, at) => {
      const row = node("g", {
        class: "flow",
        transform: `translate(0 ${top + ROW * (at + 0.5)})`,
        color: flow.value > 0 ? FOR : AGAINST,
        role: "button",
        tabindex: 0,
        "aria-label": `Switch off: ${flow.told}, ${flow.figure} nats`,
        "data-flow": flow.name,
      });
      row.append(
        node("title", {}, `${flow.told}: ${flow.figure} nats`),
        node("rect", { x: -SIDE, y: -ROW / 2, width: whole, height: ROW, rx: 4, "fill-opacity": 0 }),
        ...arrow(flow, x(flow.key), x(flow.query), Math.abs(flow.value) / largest),
      );
      svg.append(row);
    });
    const scale = Number.parseFloat(svg.style.width) / width;
    Object.assign(svg.style, { width: `${scale * whole}px`, minWidth: `${0.85 * whole}px` });
    svg.setAttribute("width", `${whole}`);
    svg.setAttribute("height", `${bottom}`);
    svg.setAttribute("viewBox", `${-SIDE} 0 ${whole} ${bottom}`);
  };

  /** @param {SVGSVGElement} svg @param {Drawn} drawn */
  const exportButtons = (svg, drawn) => {
    const settings = () => ({
      chart: `Flows for ${drawn.tree.title}`,
      probe: document.getElementById("probe-name")?.textContent,
      ...drawn.settings,
      ...(off.length > 0 && { off: off.join(" ") }),
      source: [document.querySelector(".provenance")?.textContent, ...drawn.notes].join(" · "),
    });
    const image = () => ipbp.captionedCopy(svg, settings());
    return Object.entries({ svg: image, csv: () => ipbp.csvFile(drawn.columns, settings()) }).map(([format, file]) =>
      Object.assign(ipbp.element("button", "", format.toUpperCase()), {
        title: `Save these flows as ${format.toUpperCase()}`,
        onclick: () => ipbp.save(file(), `flows.${format}`),
      }),
    );
  };

  /** @param {Drawn} drawn */
  const figureOf = (drawn) => {
    const figure = ipbp.treeFigure(drawn.tree);
    const svg = figure.querySelector("svg");
    addArrows(svg, drawn.arrows);
    figure.querySelector(".exports").replaceChildren(...exportButtons(svg, drawn));
    return figure;
  };

  /** @param {string[]} names */
  const mark = (names) => {
    off = names;
    for (const row of document.querySelectorAll("[data-flow]")) {
      const isOff = off.includes(row.getAttribute("data-flow") ?? "");
      row.setAttribute("aria-pressed", `${isOff}`);
      row.setAttribute("text-decoration", isOff ? "line-through" : "none");
      row.setAttribute("opacity", isOff ? "0.45" : "1");
      row.querySelector(".stroke")?.setAttribute("stroke-dasharray", isOff ? "3 3" : "none");
    }
  };

  /** @param {Drawn | null} drawn @param {string[]} names */
  ipbp.showFlows = (drawn, names) => {
    // A picture that stays is not drawn again, so that the keyboard keeps its place.
    const holder = document.getElementById("pair-flows");
    if (holder && drawn !== shown) {
      holder.replaceChildren(...(drawn ? [figureOf(drawn)] : []));
      if (drawn) requestAnimationFrame(() => holder.querySelector(".scroll")?.scrollIntoView({ block: "nearest" }));
    }
    shown = drawn;
    mark(names);
  };

  /** @param {string[]} names They are marked at once, so that a second click need not wait for Dash. */
  ipbp.switchFlowsOff = (names) => {
    mark(names);
    dash_clientside.set_props("pair-off", { data: names });
  };

  /** @param {Event} event */
  const toggle = (event) => {
    const name = /** @type {Element} */ (event.target).closest("[data-flow]")?.getAttribute("data-flow");
    if (!name) return;
    event.preventDefault();
    ipbp.switchFlowsOff(off.includes(name) ? off.filter((each) => each !== name) : [...off, name]);
  };

  addEventListener("click", toggle);
  addEventListener("keydown", (event) => (event.key === "Enter" || event.key === " ") && toggle(event));
})();
