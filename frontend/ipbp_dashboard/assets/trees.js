// The server's SVG trees on a page, each with its exports.
window.ipbp = window.ipbp || {};

(() => {
  const FORMATS = { svg: ["SVG", "svg"], conllu: ["CoNLL-U", "conllu"], latex: ["LaTeX", "tex"] };

  const given = (tree) => ({
    words: tree.words.map(({ id, pieces, runner_up, ...arc }) => arc),
    multiword_tokens: tree.tokens,
    no_space_after: tree.no_space_after,
    marked: tree.marked,
  });

  const exportButton = (tree, format, following = []) => {
    const [title, suffix] = FORMATS[format];
    const button = ipbp.element("button", "", title);
    button.setAttribute("aria-label", `Save ${following.length ? "all these trees" : "this tree"} as ${title}`);
    button.onclick = () =>
      ipbp
        .request(`/draw?format=${format}`, {
          method: "POST",
          headers: { "Content-Type": "application/json" },
          body: JSON.stringify({ ...given(tree), origin: tree.origin, notes: tree.notes, sent_id: tree.number, following: following.map(given) }),
        })
        .then(async (response) => ipbp.save(await response.blob(), `${following.length ? "trees" : "tree"}.${suffix}`))
        .catch(ipbp.fail);
    return button;
  };

  const pieces = (words, direction) => {
    const cut = words.map((word) => {
      const group = ipbp.element("span", "word", ...word.pieces.map((piece) => ipbp.element("bdi", "", piece)));
      return Object.assign(group, { title: word.form });
    });
    const count = words.reduce((sum, word) => sum + word.pieces.length, 0);
    const partial = words.some((word) => word.pieces.some((piece) => piece.includes("\ufffd")));
    const title = `The ${count} pieces that the model saw${partial ? " (\ufffd is part of a character)" : ""}`;
    const row = Object.assign(ipbp.element("div", "", ...cut), { dir: direction });
    return ipbp.element("details", "pieces", ipbp.element("summary", "", title), row);
  };

  ipbp.treeFigure = (tree) => {
    const { element } = ipbp;
    const svg = new DOMParser().parseFromString(tree.svg, "image/svg+xml").documentElement;
    // A short tree is enlarged. A long one shrinks a little to fit, and then scrolls.
    svg.style.width = `${(tree.compact ? 1 : 1.2) * svg.getAttribute("width")}px`;
    svg.style.minWidth = `${0.85 * svg.getAttribute("width")}px`;
    for (const word of tree.found || []) svg.querySelector(`.word[data-word="${word}"]`).classList.add("found");
    const exports = element("div", "exports", ...Object.keys(FORMATS).map((format) => exportButton(tree, format)));
    const caption = element("figcaption", "", element("h2", "", tree.title), element("span", "", tree.remark), exports);
    const figure = element("figure", "tree", caption, Object.assign(element("div", "scroll", svg), { tabIndex: 0 }));
    const legend = svg.querySelector("desc");
    if (legend) figure.append(element("p", "legend", legend.textContent));
    if (tree.words[0].pieces) figure.append(pieces(tree.words, svg.querySelector(".form").getAttribute("direction")));
    return figure;
  };

  ipbp.dropRepeatedLegends = (holder) => {
    const said = new Set();
    for (const legend of holder.querySelectorAll(".tree .legend")) {
      if (said.has(legend.textContent)) legend.remove();
      said.add(legend.textContent);
    }
  };

  // A row of exports for the whole of a text that has several sentences, under each method that parsed it.
  ipbp.wholeTextExports = (trees) =>
    [...new Set(trees.map((tree) => tree.title))].flatMap((title) => {
      const [first, ...following] = trees.filter((tree) => tree.title === title);
      const name = ipbp.element("span", "", `All ${following.length + 1} trees, ${title}`);
      const buttons = Object.keys(FORMATS).map((format) => exportButton(first, format, following));
      return following.length ? [ipbp.element("div", "exports whole-text", name, ...buttons)] : [];
    });

  // Each group of trees gets a card.
  ipbp.fillTrees = (holder, groups) => {
    const cards = (groups || []).map((trees) => ipbp.element("section", "card", ...trees.map(ipbp.treeFigure)));
    const shown = document.getElementById(holder);
    shown?.replaceChildren(...cards);
    if (shown) ipbp.dropRepeatedLegends(shown);
    for (const scroll of document.querySelectorAll(`#${holder} .scroll`)) {
      const found = scroll.querySelector(".found")?.getBoundingClientRect();
      if (found) scroll.scrollLeft = found.x - scroll.getBoundingClientRect().x - scroll.clientWidth / 2;
    }
  };
})();
