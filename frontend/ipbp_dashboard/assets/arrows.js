// One head's attention as arrows under a sentence's words, alone or below its tree. ui/arrows.py chooses them.
window.ipbp = window.ipbp || {};

(() => {
  /**
   * @typedef {{ query: number, key: number, weight: number, marked: boolean }} Arrow
   * @typedef {{ tree: string, arrows: Arrow[], title: string, key: string, settings: object, columns: object[] }} Drawn
   */
  const [PLAIN, MARKED] = ["#0b7a5f", "#b8480a"];
  const DEPTH = 104; // the same for every head, so that a change of head moves nothing
  const ABOVE_WORDS = 24;
  const ENLARGED = 1.2;
  const SHRUNK = 0.75;

  /** @param {Arrow} arrow @param {number} from @param {number} to @param {number} depth @param {number} share */
  const curve = (arrow, from, to, depth, share) => {
    const { svgNode: node } = ipbp;
    // An arrow leaves from the near side of its word, so that it does not hide the tips that arrive there.
    const start = from + (to > from ? 9 : -9);
    const half = 3.5 + 2.5 * share;
    const line = { fill: "none", stroke: "currentColor", "stroke-width": 1 + 3.5 * share };
    const group = node("g", {
      class: "attending",
      color: arrow.marked ? MARKED : PLAIN,
      opacity: arrow.marked ? 1 : 0.4 + 0.6 * share,
      "data-arrow": `${arrow.query}:${arrow.key}`,
    });
    group.append(
      node("path", { ...line, d: `M${start} 0C${start} ${depth} ${to} ${depth} ${to} 9` }),
      node("path", { d: `M${to} 0l${-half} 11h${2 * half}z`, fill: "currentColor" }),
    );
    return group;
  };

  /** @param {Drawn} drawn @param {boolean} withTree */
  const picture = (drawn, withTree) => {
    const parsed = new DOMParser().parseFromString(drawn.tree, "image/svg+xml");
    const svg = /** @type {SVGSVGElement} */ (parsed.querySelector("svg"));
    const unwanted = `desc, .token, .word > :not(.form), :scope > rect${withTree ? "" : ", .line, .arc"}`;
    for (const part of svg.querySelectorAll(unwanted)) part.remove();
    const forms = [...svg.querySelectorAll(".form")];
    const places = forms.map((form) => Number(form.getAttribute("x")));
    const baseline = Number(forms[0].getAttribute("y"));
    const largest = Math.max(...drawn.arrows.map(({ weight }) => weight));
    const widest = Math.max(3, ...drawn.arrows.map(({ query, key }) => Math.abs(query - key)));
    const all = ipbp.svgNode("g", { transform: `translate(0 ${baseline + 9})` });
    for (const arrow of drawn.arrows.toSorted((a, b) => Number(a.marked) - Number(b.marked) || a.weight - b.weight)) {
      const { query, key, weight } = arrow;
      const depth = 1.1 * DEPTH * (Math.abs(query - key) / widest) ** 0.6 * (query < key ? 1 : 0.85);
      const made = curve(arrow, places[query - 1], places[key - 1], depth, weight / largest);
      const told = `${forms[query - 1].textContent} gives ${Math.round(100 * weight)}% of its attention to`;
      made.prepend(ipbp.svgNode("title", {}, `${told} ${forms[key - 1].textContent}`));
      all.append(made);
    }
    svg.append(all);
    const width = Number(svg.getAttribute("width"));
    const top = withTree ? 0 : baseline - ABOVE_WORDS;
    const height = baseline + DEPTH - top;
    svg.setAttribute("height", `${height}`);
    svg.setAttribute("viewBox", `0 ${top} ${width} ${height}`);
    Object.assign(svg.style, { width: `${ENLARGED * width}px`, minWidth: `${SHRUNK * width}px` });
    for (const arc of svg.querySelectorAll(".arc")) {
      arc.setAttribute("tabindex", "0");
      arc.setAttribute("role", "button");
    }
    return svg;
  };

  /** @param {SVGSVGElement} svg @param {Drawn} drawn */
  const exportButtons = (svg, drawn) => {
    const settings = () => ({
      chart: drawn.title,
      probe: document.getElementById("probe-name")?.textContent,
      ...drawn.settings,
      source: [drawn.key, document.querySelector(".provenance")?.textContent].join(" · "),
    });
    const image = () => ipbp.captionedCopy(svg, settings());
    const files = { svg: image, png: () => ipbp.bitmap(image()), csv: () => ipbp.csvFile(drawn.columns, settings()) };
    return Object.entries(files).map(([format, file]) =>
      Object.assign(ipbp.element("button", "", format.toUpperCase()), {
        title: `Save these arrows as ${format.toUpperCase()}`,
        onclick: async () => ipbp.save(await file(), `arrows.${format}`),
      }),
    );
  };

  /** @param {string} id @param {Drawn | null} drawn */
  ipbp.showArrows = (id, drawn) => {
    const holder = document.getElementById(id);
    if (!holder || !drawn) return holder?.replaceChildren();
    const svg = picture(drawn, holder.classList.contains("with-tree"));
    const focused = holder.querySelector(".arc:focus")?.getAttribute("data-word");
    const scrolled = holder.querySelector(".scroll")?.scrollLeft ?? 0;
    const scroll = Object.assign(ipbp.element("div", "scroll", svg), { tabIndex: 0 });
    const exports = ipbp.element("div", "exports", ...exportButtons(svg, drawn));
    holder.replaceChildren(ipbp.element("figure", "picture", scroll, ipbp.element("p", "legend", drawn.key), exports));
    scroll.scrollLeft = scrolled;
    /** @type {SVGElement | null} */ (svg.querySelector(`.arc[data-word="${focused}"]`))?.focus();
  };
})();
