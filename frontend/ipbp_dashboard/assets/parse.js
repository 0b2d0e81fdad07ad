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

  ipbp.showSettings = (pooling, compare, orientation) =>
    [pooling !== "joint" || compare.length, pooling === "ipbp-mixed", orientation !== "visible"].map((shown) => (shown ? {} : { display: "none" }));

  ipbp.chooseHead = (click) => {
    if (!click) return;
    const [layer, head] = ipbp.placeOf(click.points[0].y);
    set("parse-layer", { value: layer });
    set("parse-head", { value: head });
    set("parse-effects", { clickData: null });
  };

  const treeFigure = (tree) => {
    const figure = ipbp.treeFigure(tree);
    for (const arc of figure.querySelectorAll(".arc")) {
      arc.setAttribute("tabindex", "0");
      arc.setAttribute("role", "button");
    }
    Object.assign(figure.dataset, { sentence: tree.sentence, pooling: tree.pooling });
    return figure;
  };

  // Writes the present split into the text, where the user can change it.
  ipbp.editSplit = (result) => {
    const sentences = new Map((result?.trees || []).map((tree) => [tree.sentence, tree.words.map((word) => word.form)]));
    const text = [...sentences.values()].map((forms) => forms.join(" ")).join("\n");
    if (text) set("parse-text", { value: text });
    if (text) set("parse-settled", { data: text });
    set("parse-split", { value: "spaces" });
    document.getElementById("parse-text").focus();
  };

  ipbp.showTrees = (result, arc) => {
    const holder = document.getElementById("parse-trees");
    if (!holder || !result) return;
    if (holder.shown !== result) {
      holder.shown = result;
      const { element } = ipbp;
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
    const part = event.target.closest("#parse-trees [data-word]");
    if (!part) return;
    event.preventDefault();
    const { sentence, pooling } = part.closest(".tree").dataset;
    set("parse-arc", { data: { sentence: +sentence, word: +part.dataset.word, pooling } });
  };

  addEventListener("click", (event) => {
    const example = event.target.closest("[data-example]");
    if (example) set("parse-text", { value: example.dataset.example });
    if (example) set("parse-split", { value: "auto" });
    chooseArc(event);
  });
  addEventListener("keydown", (event) => (event.key === "Enter" || event.key === " ") && chooseArc(event));
})();
