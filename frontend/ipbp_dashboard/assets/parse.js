// Typing, showing the server's SVG trees, and choosing an arc on the Parse page.
window.ipbp = window.ipbp || {};

(() => {
  const PAUSE_MS = 350;
  const set = (id, props) => dash_clientside.set_props(id, props);
  let timer;

  ipbp.settle = (text) => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (!document.getElementById("parse-text")) return;
      set("parse-arc", { data: null });
      set("parse-settled", { data: text || "" });
    }, PAUSE_MS);
  };

  ipbp.showSettings = (pooling, compare) =>
    [pooling !== "joint" || compare.length, pooling === "ipbp-mixed"].map((shown) => (shown ? {} : { display: "none" }));

  ipbp.chooseHead = (click) => {
    if (!click) return;
    const [layer, head] = ipbp.placeOf(click.points[0].y);
    set("parse-layer", { value: layer });
    set("parse-head", { value: head });
    set("parse-effects", { clickData: null });
  };

  const element = (tag, className, ...children) => {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children); // strings go in as text, never as markup
    return made;
  };

  const treeFigure = (tree) => {
    const svg = new DOMParser().parseFromString(tree.svg, "image/svg+xml").documentElement;
    // A short tree is enlarged. A long one shrinks a little to fit, and then scrolls.
    svg.style.width = `${1.2 * svg.getAttribute("width")}px`;
    svg.style.minWidth = `${0.85 * svg.getAttribute("width")}px`;
    for (const arc of svg.querySelectorAll(".arc")) {
      arc.setAttribute("tabindex", "0");
      arc.setAttribute("role", "button");
    }
    const caption = element("figcaption", "", element("h2", "", tree.title), element("span", "", tree.remark));
    const figure = element("figure", "tree", caption, element("div", "scroll", svg));
    Object.assign(figure.dataset, { sentence: tree.sentence, pooling: tree.pooling });
    return figure;
  };

  ipbp.showTrees = (result, arc) => {
    const holder = document.getElementById("parse-trees");
    if (!holder || !result) return;
    if (holder.shown !== result) {
      holder.shown = result;
      const card = element("section", "card", ...result.trees.map(treeFigure), element("p", "footnote", result.footnote));
      holder.replaceChildren(...(result.trees.length ? [card] : []));
    }
    for (const part of holder.querySelectorAll("[data-word]")) {
      const { sentence, pooling } = part.closest(".tree").dataset;
      const chosen = arc && arc.sentence === +sentence && arc.pooling === pooling && arc.word === +part.dataset.word;
      part.classList.toggle("chosen", Boolean(chosen));
    }
  };

  const chooseArc = (event) => {
    const part = event.target.closest(".tree [data-word]");
    if (!part) return;
    event.preventDefault();
    const { sentence, pooling } = part.closest(".tree").dataset;
    set("parse-arc", { data: { sentence: +sentence, word: +part.dataset.word, pooling } });
  };

  addEventListener("click", (event) => {
    const example = event.target.closest("[data-example]");
    if (example) set("parse-text", { value: example.dataset.example });
    chooseArc(event);
  });
  addEventListener("keydown", (event) => (event.key === "Enter" || event.key === " ") && chooseArc(event));
})();
