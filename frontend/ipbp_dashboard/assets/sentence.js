// The home of the user's sentence. It lasts as long as the browser's tab, and every page with a box for one opens on it.
// An address that names a text shows that text, but only typing, or arriving from outside, replaces the user's own.
window.ipbp = window.ipbp || {};

(() => {
  const LONGEST_ADDRESS = 8000; // servers refuse much longer ones, which would break reloading
  const LONGEST_KEPT = 500_000; // once encoded; a page that was asked for with much more would be refused
  // These point into one text, and mean nothing in another.
  const PLACES = ["sentence", "word", "of", "step", "mask", "cut", "cut_from", "cut_in", "off"];
  /** @type {Record<string, { box: string, settings: string[], oneLine: boolean } | undefined>} */
  const PAGES = {
    "/": { box: "heads-text", settings: [], oneLine: true },
    "/parse": { box: "parse-text", settings: ["split", "language"], oneLine: false },
    "/head": { box: "head-text", settings: ["split"], oneLine: true },
    "/compare": { box: "compare-text", settings: [], oneLine: true },
  };
  const page = () => PAGES[ipbp.path()];
  const kept = () => new URLSearchParams(sessionStorage.getItem("sentence") ?? "");
  const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  let fromOutside = arrival.type === "navigate";
  /** @type {string | null} */
  let typed = null; // on this visit to a page

  /** @param {URLSearchParams} query */
  const keep = (query) => {
    const names = ["text", ...(page()?.settings ?? [])];
    const sentence = String(new URLSearchParams([...query].filter(([name]) => names.includes(name))));
    if (!query.get("text")?.trim()) sessionStorage.removeItem("sentence");
    else if (sentence.length <= LONGEST_KEPT) sessionStorage.setItem("sentence", sentence);
  };

  /**
   * Each visit starts here. It gives the address's query, with the sentence that the page is to show.
   * @param {string} search
   */
  ipbp.withSentence = (search) => {
    const query = new URLSearchParams(search);
    const named = query.get("text") ?? history.state?.text;
    const adopted = fromOutside || !kept().has("text");
    const shown = page();
    fromOutside = false;
    typed = null;
    if (!shown) return search;
    if (named === undefined) {
      for (const [name, value] of kept()) if (!query.has(name)) query.set(name, value);
      const text = query.get("text");
      if (text && shown.oneLine) query.set("text", text.trim().split("\n")[0]);
    } else {
      query.set("text", named);
      if (adopted && named.trim()) keep(query);
    }
    return `?${query}`;
  };

  /**
   * The address gives up its older text at once, so that a reload finds this one.
   * @param {string} text
   */
  ipbp.keepSentence = (text) => {
    if (!page()) return;
    const url = new URL(location.href);
    const outdated = url.searchParams.has("text") || history.state;
    typed = text;
    url.searchParams.set("text", text);
    keep(url.searchParams);
    for (const name of ["text", ...PLACES]) url.searchParams.delete(name);
    if (outdated) history.replaceState(null, "", url);
  };

  /**
   * A text that is too long for the address stays with its entry in the history, for Back and for reloading.
   * @param {URL} url
   */
  ipbp.replaceAddress = (url) => {
    const query = url.searchParams;
    const shown = page();
    let state = null;
    if (shown && typed !== null) query.set("text", typed); // a slow answer may name an older one
    const text = query.get("text");
    const isOwn = typed !== null || (!shown?.oneLine && text === kept().get("text"));
    if (shown && text !== null && isOwn) keep(query);
    if (text !== null && url.href.length > LONGEST_ADDRESS) {
      if (url.href.length <= LONGEST_KEPT) state = { text };
      for (const name of ["text", "cut", "cut_from", "cut_in", "off"]) query.delete(name);
    }
    history.replaceState(state, "", url);
  };

  addEventListener("input", (event) => {
    const box = /** @type {HTMLInputElement} */ (event.target);
    if (box.id === page()?.box) ipbp.keepSentence(box.value);
  });
})();
