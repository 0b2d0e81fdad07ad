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

  // pages/parse/intervening.py describes a change and its target.
  const UNCHANGED = { cut: null, cut_in: null, off: [] };
  const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
  const isAsked = (change) => Boolean(change.cut || change.off.length);

  // The last outcome goes at once. The server's answer replaces this note.
  const ask = (change) => {
    const waiting = ipbp.note("Running the changed model. The first run also loads the part of it that predicts words.", "waiting");
    set("parse-outcome", { children: isAsked(change) ? waiting : null });
    set("parse-change", { data: change });
    set("parse-off", { value: change.off });
  };

  ipbp.forgetChange = (change) => {
    if (isAsked(change)) ask({ ...UNCHANGED, words: null });
  };

  ipbp.followSentence = (target, change) => {
    if (!target?.words.length || !isAsked(change)) return;
    if (!change.words) ask({ ...change, words: target.words });
    else if (!same(change.words, target.words)) ipbp.forgetChange(change);
  };

  ipbp.chooseOff = (off, target, change) => {
    if (!same(off || [], change.off)) ask({ ...change, words: target.words, off: off || [] });
  };

  ipbp.pressChange = (head, target, change) => {
    const edit = {
      "parse-cut-all": { cut: target.arc, cut_in: null },
      "parse-cut-shown": { cut: target.arc, cut_in: head },
      "parse-uncut": { cut: null, cut_in: null },
      "parse-off-shown": { off: [...new Set([...change.off, head])] },
      "parse-all-on": { off: [] },
    }[dash_clientside.callback_context.triggered_id];
    const wanted = { ...change, words: target.words, ...edit };
    const failed = document.querySelector("#parse-outcome:not([data-dash-is-loading]) .error");
    if (failed || !same(wanted, change)) ask(wanted);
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
    if (example) for (const id of ["parse-split", "parse-language"]) set(id, { value: "auto" });
    chooseArc(event);
  });
  addEventListener("keydown", (event) => (event.key === "Enter" || event.key === " ") && chooseArc(event));
})();
