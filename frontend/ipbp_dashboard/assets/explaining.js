// Explains the label or term that is under the pointer, or that has the keyboard's focus.
(() => {
  const { element } = ipbp;
  const PAUSE_MS = 250;
  const GAP = 6;
  const OPTIONS = ".segmented label, .checks label, [role=option], .dash-dropdown";
  const CHART_TEXT = ".xtick, .ytick, .legendtext";
  // In these columns of a chart's rows, a value is a label. On other axes, "case" or "mark" may be a user's word.
  const LABEL_COLUMNS = ["label", "gold", "predicted"];

  /** @typedef {{ title: string, meaning: string, example: string, warning?: string | null }} Entry */

  /** @type {{ labels: Map<string, Entry>, terms: Map<string, Entry> } | undefined} */
  let known;
  /** @type {Element | undefined} */
  let described;
  let timer = 0;

  const vocabulary = () => {
    if (!known) {
      const { labels, terms } = JSON.parse(document.getElementById("vocabulary")?.dataset.entries ?? "");
      known = { labels: new Map(Object.entries(labels)), terms: new Map(Object.entries(terms)) };
    }
    return known;
  };

  /** @param {string} name */
  const termEntry = (name) => {
    const { terms } = vocabulary();
    return terms.get(`${ipbp.path()} ${name.toLowerCase()}`) ?? terms.get(name.toLowerCase());
  };

  /**
   * @param {string} label
   * @returns {Entry}
   */
  const meaningOf = (label) => {
    const { labels } = vocabulary();
    const own = labels.get(label);
    if (own) return { ...own, title: `${label}: ${own.title}` };
    const [name] = label.split(":");
    const general = labels.get(name);
    if (!general) {
      const meaning = "This is not a label of Universal Dependencies. The treebank’s own guidelines say what it means.";
      return { title: label, meaning, example: "" };
    }
    const subtype = `The treebank’s guidelines say what sets this subtype apart. The example is of plain ${name}.`;
    return { ...general, title: `${label}: ${general.title}, a subtype`, meaning: `${general.meaning} ${subtype}` };
  };

  /** @param {string} name */
  const listedLabel = (name) => document.querySelector(`#label-list [data-label="${CSS.escape(name)}"]`);

  /** @type {(label: string) => Entry} */
  const labelEntry = (label) => ({
    ...meaningOf(label),
    warning: listedLabel(label)?.parentElement?.getAttribute("data-warning"),
  });

  /** @param {Element} text */
  const chartEntry = (text) => {
    // A row's name may be followed by a dagger or a percentage.
    const [name] = (text.textContent ?? "").split(/\s/);
    /** @type {any} */
    const plot = text.closest(".js-plotly-plot");
    /** @type {{ name: string, values: unknown[] }[]} */
    const columns = JSON.parse(plot.layout.meta?.columns ?? "[]");
    const hasLabel = columns.some((column) => LABEL_COLUMNS.includes(column.name) && column.values.includes(name));
    return hasLabel && listedLabel(name) ? labelEntry(name) : undefined;
  };

  /**
   * @param {Element} anchor
   * @returns {Entry | undefined}
   */
  const entryOf = (anchor) => {
    const label = anchor.getAttribute("data-label");
    if (label !== null) return labelEntry(label);
    if (anchor.matches(".arc")) return labelEntry(anchor.querySelector("text")?.textContent ?? "");
    if (anchor.matches(CHART_TEXT)) return chartEntry(anchor);
    const name = (anchor.textContent ?? "").replace(/†$/, "").trim();
    return anchor.matches(OPTIONS) && listedLabel(name) ? labelEntry(name) : termEntry(name);
  };

  // A label's example has its dependent in [brackets] and its governor in {braces}.
  /** @param {string} example */
  const exampleParts = (example) => {
    if (!example.includes("{")) return [element("p", "example", example)];
    const words = example.split(/(\[.+?\]|\{.+?\})/).map((part, at) => {
      if (at % 2 === 0) return part;
      return element("mark", part.startsWith("{") ? "governor" : "", part.slice(1, -1));
    });
    const dependent = example.match(/\[(.+?)\]/)?.[1];
    const governor = example.match(/\{(.+?)\}/)?.[1];
    const link = example === vocabulary().labels.get("no-arc")?.example ? "does not depend on" : "depends on";
    return [element("p", "example", ...words), element("small", "", `Here “${dependent}” ${link} “${governor}”.`)];
  };

  const hide = () => {
    clearTimeout(timer);
    document.getElementById("explanation")?.remove();
    described?.removeAttribute("aria-describedby");
    described = undefined;
  };

  /** @param {Element} target */
  const show = (target) => {
    const anchor = target.closest(`.term, [data-label], figure .arc, ${OPTIONS}, ${CHART_TEXT}`);
    const entry = anchor?.isConnected && entryOf(anchor);
    if (!anchor || !entry) return;
    hide();
    const parts = [element("b", "", entry.title), element("p", "", entry.meaning)];
    const box = element("div", "", ...parts, ...(entry.example ? exampleParts(entry.example) : []));
    if (entry.warning) box.append(element("p", "caution", entry.warning));
    box.id = "explanation";
    box.setAttribute("role", "tooltip");
    document.body.append(box);
    const { left, top, bottom } = anchor.getBoundingClientRect();
    const above = top - box.offsetHeight - GAP;
    const rightmost = document.documentElement.clientWidth - box.offsetWidth - GAP;
    box.style.left = `${scrollX + Math.max(GAP, Math.min(left, rightmost))}px`;
    box.style.top = `${scrollY + (above > 0 ? above : bottom + GAP)}px`;
    if (!target.hasAttribute("aria-describedby")) {
      target.setAttribute("aria-describedby", box.id);
      described = target;
    }
  };

  addEventListener("mouseover", ({ target }) => {
    clearTimeout(timer);
    if (target instanceof Element) timer = window.setTimeout(() => show(target), PAUSE_MS);
  });
  addEventListener("mouseout", () => {
    if (described !== document.activeElement || !described?.matches(":focus-visible")) hide();
  });
  addEventListener("focusin", ({ target }) => {
    // A tap focuses a term too. A widget that was clicked is not explained, since the user has already chosen it.
    if (target instanceof Element && target.matches(".term, :focus-visible")) show(target);
  });
  addEventListener("keydown", ({ key }) => {
    if (key === "Escape" || key === "Enter") hide();
  });
  addEventListener("click", ({ target }) => {
    if (target instanceof Element && !target.matches(".term, input:focus-visible")) hide();
  });
  addEventListener("focusout", hide);
  addEventListener("popstate", hide);
})();
