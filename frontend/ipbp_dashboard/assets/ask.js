// The Ask page: typing a pattern, writing one from two clicks in a tree, and its uploads and exports.
window.ipbp = window.ipbp || {};

(() => {
  const PAUSE_MS = 300;
  /** @type {Record<string, string>} */
  const SUFFIXES = { markdown: "md", csv: "csv", json: "json" };

  /** @typedef {{ words: { head: number, deprel: string }[], upos: string[] }} Tree */

  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;

  const typed = () => {
    const [pattern, against] = ["ask-pattern", "ask-against"].map(
      (id) => /** @type {HTMLTextAreaElement | null} */ (document.getElementById(id))?.value,
    );
    return pattern === undefined || against === undefined ? null : { pattern, against };
  };

  ipbp.askAtPause = () => {
    clearTimeout(timer);
    timer = setTimeout(() => typed() && dash_clientside.set_props("ask-typed", { data: typed() }), PAUSE_MS);
  };

  /**
   * Opens the page again with some values changed, so that Back leads to the question that was there.
   * @param {Record<string, string>} values
   */
  ipbp.askAgain = (values) => {
    const query = new URLSearchParams(location.search);
    const now = query.has("marked") ? {} : typed();
    for (const [name, value] of Object.entries({ ...now, job: "", ...values })) {
      if (value) query.set(name, value);
      else query.delete(name);
    }
    if (!document.querySelector("main[inert]")) ipbp.go(`${ipbp.root}/ask?${query}`);
  };

  /** @param {string} chosen */
  ipbp.askIn = (chosen) =>
    ipbp.askAgain({ treebank: "", marked: "", ...Object.fromEntries(new URLSearchParams(chosen)) });

  /** @param {{ points: { text: string }[] } | null} click */
  ipbp.askAboutHead = (click) => {
    if (!click) return;
    ipbp.set("ask-head", { value: click.points[0].text });
    ipbp.set("ask-map", { clickData: null }); // Dash ignores a click that repeats the last one
  };

  /** @param {string} text */
  const value = (text) => (/^\w+(:\w+)*$/.test(text) ? text : JSON.stringify(text));

  /**
   * It has the two words' parts of speech, and the arcs on the way from one to the other.
   * @param {Tree} tree @param {number} first @param {number} second
   */
  const patternJoining = ({ words, upos }, first, second) => {
    /** @type {(word: number) => number[]} */
    const upward = (word) => (word ? [word, ...upward(words[word - 1].head)] : []);
    const [one, other] = [upward(first), upward(second)];
    const below = [...one, ...other].filter((word) => !(one.includes(word) && other.includes(word)));
    const named = [...new Set([first, second, ...below.map((word) => words[word - 1].head)])];
    /** @param {number} word */
    const name = (word) => ["A", "B"][named.indexOf(word)] ?? `X${named.indexOf(word) - 1}`;
    const tagged = [first, second].filter((word) => upos[word - 1] !== "_");
    const clauses = [
      ...tagged.map((word) => `${name(word)} [upos=${JSON.stringify(upos[word - 1]).replace(/^"(\w+)"$/, "$1")}]`),
      ...below.map((word) => `${name(words[word - 1].head)} -[${value(words[word - 1].deprel)}]-> ${name(word)}`),
      ...(below.length > 1 ? [first < second ? "A << B" : "B << A"] : []),
    ];
    return `pattern { ${clauses.join(";\n          ")} }`;
  };

  /** @param {Tree[][] | null} groups */
  ipbp.showMatches = (groups) => {
    ipbp.fillTrees("ask-trees", groups);
    document.querySelectorAll("#ask-trees .tree").forEach((figure, at) => {
      for (const word of figure.querySelectorAll("g.word")) {
        const choose = () => {
          const earlier = document.querySelector("#ask-trees .word.chosen");
          earlier?.classList.remove("chosen");
          if (earlier === word) return;
          word.classList.add("chosen");
          if (!groups || !earlier || !figure.contains(earlier)) return;
          const [first, second] = [earlier, word].map((each) => Number(each.getAttribute("data-word")));
          const pattern = patternJoining(groups[at][0], first, second);
          ipbp.askAgain({ pattern, pair: "A,B", against: "", layer: "", head: "" });
        };
        word.setAttribute("tabindex", "0");
        word.setAttribute("role", "button");
        word.addEventListener("click", choose);
        word.addEventListener("keydown", (event) => {
          if (!["Enter", " "].includes(/** @type {KeyboardEvent} */ (event).key)) return;
          event.preventDefault();
          choose();
        });
      }
    });
  };

  /** @param {File} file */
  const upload = async (file) => {
    const body = new FormData();
    body.append("file", file);
    ipbp.tell("ask-upload", `Uploading ${file.name}…`, "waiting");
    try {
      const { id } = await (await ipbp.request("/texts", { method: "POST", body })).json();
      if (typed()) ipbp.askAgain({ marked: id, layer: "", head: "" });
    } catch (error) {
      ipbp.tell("ask-upload", /** @type {Error} */ (error).message, "error");
    }
  };

  /** @param {string} format @param {string | undefined} body */
  const save = async (format, body) => {
    const options = { method: "POST", body, headers: { "Content-Type": "application/json" } };
    const response = await ipbp.request(`/ask?format=${format}&start=false`, options);
    ipbp.save(await response.blob(), `answer.${SUFFIXES[format]}`);
  };

  addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLButtonElement)) return;
    const { ask, answer, request, fetch: wanted } = target.dataset;
    if (ask) ipbp.askAgain(JSON.parse(ask));
    if (answer) save(answer, request).catch(ipbp.fail);
    if (wanted) ipbp.fetchToAsk(JSON.parse(wanted));
    if (target.id !== "ask-upload") return;
    const input = Object.assign(document.createElement("input"), { type: "file" });
    input.onchange = () => input.files?.[0] && upload(input.files[0]);
    input.click();
  });
})();
