// Typing, showing the server's SVG trees, and choosing an arc on the Parse page.
window.ipbp = window.ipbp || {};

(() => {
  const PAUSE_MS = 350;
  const set = (id, props) => dash_clientside.set_props(id, props);
  let timer;
  let splitAwaited = null; // what was being parsed when "Edit the word boundaries" was pressed

  ipbp.settle = (text) => {
    ipbp.keepSentence(text || "");
    if (splitAwaited && splitAwaited[0] !== text) awaitSplit(null);
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (!document.getElementById("parse-text")) return;
      set("parse-arc", { data: null });
      set("parse-settled", { data: text || "" });
    }, PAUSE_MS);
  };

  ipbp.showSettings = (pooling, compare, orientation) =>
    [pooling.startsWith("ipbp") || compare.length, pooling === "ipbp-mixed", orientation !== "visible"].map((shown) => (shown ? {} : { display: "none" }));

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

  // A mask is a word's number, which would name another word in another sentence.
  ipbp.followMask = (target, words) => {
    const { no_update: unchanged } = dash_clientside;
    if (!target?.words.length) return [unchanged, unchanged];
    return [!words || same(words, target.words) ? unchanged : 0, target.words];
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

  const awaitSplit = (asked) => {
    splitAwaited = asked;
    ipbp.set("parse-edit", { children: asked ? "Waiting for the word boundaries…" : "Edit the word boundaries" });
  };

  // Writes the present split into the text, where the user can change it. Trees of an earlier text are not its split.
  ipbp.editSplit = (result, split, language) => {
    const asked = [document.getElementById("parse-text").value, split, language]; // Dash hears of a key a little later
    if (!result || !same(JSON.parse(result.asked), asked)) return awaitSplit(asked);
    awaitSplit(null);
    const sentences = new Map((result?.trees || []).map((tree) => [tree.sentence, tree.words.map((word) => word.form)]));
    const text = [...sentences.values()].map((forms) => forms.join(" ")).join("\n");
    if (text) set("parse-text", { value: text });
    if (text) set("parse-settled", { data: text });
    set("parse-split", { value: "spaces" });
    document.getElementById("parse-text").focus();
  };

  // The panels about an arc come straight after its sentence, so the later sentences go below them.
  const partTrees = (holder, arc) => {
    const later = document.getElementById("parse-later-trees");
    const figures = [...document.querySelectorAll(".parsed .tree")];
    const isLater = (figure) => Boolean(arc) && +figure.dataset.sentence > arc.sentence;
    const chosen = figures.find((figure) => +figure.dataset.sentence === arc?.sentence);
    const top = chosen?.getBoundingClientRect().top;
    const focused = document.activeElement;
    holder.querySelector(".footnote")?.before(...figures.filter((figure) => !isLater(figure) && later.contains(figure)));
    later.prepend(...figures.filter((figure) => isLater(figure) && holder.contains(figure)));
    if (chosen) scrollBy(0, chosen.getBoundingClientRect().top - top); // it stays under the pointer
    focused?.focus({ preventScroll: true });
  };

  ipbp.showTrees = (result, arc) => {
    const holder = document.getElementById("parse-trees");
    if (!holder || !result) return;
    if (holder.shown !== result) {
      holder.shown = result;
      const { element } = ipbp;
      const card = element("section", "card", ...result.trees.map(treeFigure), element("p", "footnote", result.footnote));
      card.prepend(...ipbp.wholeTextExports(result.trees));
      ipbp.dropRepeatedLegends(card);
      holder.replaceChildren(...(result.trees.length ? [card] : []));
      document.getElementById("parse-later-trees").replaceChildren();
      if (splitAwaited && same(JSON.parse(result.asked), splitAwaited)) ipbp.editSplit(result, ...splitAwaited.slice(1));
      else if (splitAwaited && splitAwaited[0] === JSON.parse(result.asked)[0]) awaitSplit(null); // a setting changed
    }
    partTrees(holder, arc);
    // As `chosen_tree` in pages/parse/arc.py.
    const own = result.trees.filter((tree) => tree.sentence === arc?.sentence).map((tree) => tree.pooling);
    const shown = own.includes(arc?.pooling) ? arc.pooling : own[0];
    for (const part of document.querySelectorAll(".parsed [data-word]")) {
      const { sentence, pooling } = part.closest(".tree").dataset;
      const chosen = arc && arc.sentence === +sentence && shown === pooling && arc.word === +part.dataset.word;
      part.classList.toggle("chosen", Boolean(chosen));
    }
  };

  const chooseArc = (event) => {
    const part = event.target.closest(".parsed [data-word]");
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
