// The label, the head and the direction that the user chose last follow them through the tabs, as the probe does.
// A value that a page only opened on by default is no choice, so each page keeps its own default until there is one.
// Any other link keeps the probe, and a way back to the map keeps its measure and treebank, unless it names its own.
window.ipbp = window.ipbp || {};

(() => {
  /**
   * A head and a direction are kept with their probe, since they belong to one model.
   * @typedef {{ label?: string, head?: string, direction?: string }} Choice
   */
  const MAP_PAGES = ["/", "/head"];
  const OF_MAP = ["measure", "treebank"];
  const ONE_WAY = ["original", "transposed"];

  /** @returns {Choice} */
  const kept = () => JSON.parse(sessionStorage.getItem("followed") ?? "{}");
  const probe = () => document.getElementById("probe-name")?.textContent;

  /** @param {string} search @returns {Choice} */
  const choiceIn = (search) => {
    const query = new URLSearchParams(search);
    const [layer, head, orientation] = ["layer", "head", "orientation"].map((name) => query.get(name));
    return {
      label: query.get("relation") || query.get("label") || undefined,
      head: layer && head ? JSON.stringify([probe(), layer, head]) : undefined,
      direction: ONE_WAY.includes(orientation ?? "") ? JSON.stringify([probe(), orientation]) : undefined,
    };
  };

  let arrival = "";
  let previous = "";
  let hasActed = false;
  let earlier = kept();
  /** @type {(keyof Choice)[]} */
  let followed = [];

  const pointLinks = () => {
    const { label, head, direction } = kept();
    const [directed, orientation] = JSON.parse(direction ?? "[]");
    const [whose, layer, place] = JSON.parse(head ?? "[]");
    for (const link of document.querySelectorAll("a[data-follows]")) {
      const url = new URL(link.getAttribute("href") ?? "", location.href);
      const follows = link.getAttribute("data-follows") ?? "";
      const values = {
        ...(follows.includes("label") && { label }),
        ...(follows.includes("head") && whose === probe() && { layer, head: place }),
        ...(follows.includes("direction") && { orientation: directed === probe() && orientation }),
      };
      for (const [name, value] of Object.entries(values)) {
        if (value) url.searchParams.set(name, value);
        else url.searchParams.delete(name);
      }
      link.setAttribute("href", url.pathname + url.search);
    }
  };

  /**
   * The frame calls this once a page is drawn.
   * @param {{ title: string, search: string, follows: (keyof Choice)[], visit: number, panel: string }} page
   */
  ipbp.arrive = (page) => {
    document.title = page.title;
    arrival = page.search;
    previous = location.search;
    earlier = kept();
    hasActed = false;
    followed = page.follows;
    ipbp.follow();
    ipbp.open(page.visit, page.panel);
  };

  ipbp.leave = () => {
    followed = [];
    earlier = kept();
  };

  // This is called whenever a page has written its view into the address.
  ipbp.follow = () => {
    const [asked, before, shown] = [arrival, previous, location.search].map(choiceIn);
    const changed = hasActed && followed.some((name) => shown[name] !== before[name]);
    // A value from a link counts only as long as the page goes on showing it.
    const choice = hasActed ? kept() : { ...earlier };
    for (const name of followed) {
      if (shown[name] && (changed || (!hasActed && shown[name] === asked[name]))) choice[name] = shown[name];
    }
    if (changed && before.label && !shown.label) choice.label = undefined; // the user went back to all labels
    if (changed && followed.includes("direction")) choice.direction = shown.direction;
    previous = location.search;
    sessionStorage.setItem("followed", JSON.stringify(choice));
    if (MAP_PAGES.includes(ipbp.path())) sessionStorage.setItem(`map of ${probe()}`, location.search);
    pointLinks();
  };

  /** @param {Event} event */
  const complete = ({ target }) => {
    const link = target instanceof Element && target.closest("a[href^='/']:not([target])");
    if (!(link instanceof HTMLAnchorElement)) return;
    const url = new URL(link.href);
    const query = url.searchParams;
    // The header's links name the chosen probe only if there is such a probe.
    const chosen = new URLSearchParams(document.querySelector(".brand")?.getAttribute("href")?.split("?")[1]).get(
      "probe",
    );
    if (chosen && !query.has("probe")) query.set("probe", chosen);
    if (MAP_PAGES.includes(ipbp.path(url)) && !OF_MAP.some((name) => query.has(name))) {
      const shown = new URLSearchParams(sessionStorage.getItem(`map of ${query.get("probe")}`) ?? "");
      for (const [name, value] of shown) if (OF_MAP.includes(name) && value !== "binary") query.set(name, value);
    }
    // A tab outlasts a change of the map, so only the visit gets these values, and the link has its own again.
    const own = link.getAttribute("href") ?? "";
    link.setAttribute("href", url.pathname + url.search + url.hash);
    setTimeout(() => link.setAttribute("href", own));
  };
  for (const action of ["click", "auxclick"]) addEventListener(action, complete, { capture: true });

  for (const action of ["pointerdown", "keydown"]) {
    addEventListener(action, () => {
      hasActed = true;
    });
  }
})();
