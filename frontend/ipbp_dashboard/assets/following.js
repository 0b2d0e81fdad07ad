// The label and the head that the user chose last follow them through the tabs, as the probe does.
// A value that a page only opened on by default is no choice, so each page keeps its own default until there is one.
window.ipbp = window.ipbp || {};

(() => {
  /** @typedef {{ label?: string, head?: string }} Choice A head is kept with its probe, since it belongs to one model. */

  /** @returns {Choice} */
  const kept = () => JSON.parse(sessionStorage.getItem("followed") ?? "{}");
  const probe = () => document.getElementById("probe-name")?.textContent;

  /** @param {string} search @returns {Choice} */
  const choiceIn = (search) => {
    const query = new URLSearchParams(search);
    const [layer, head] = [query.get("layer"), query.get("head")];
    return {
      label: query.get("relation") || query.get("label") || undefined,
      head: layer && head ? JSON.stringify([probe(), layer, head]) : undefined,
    };
  };

  let arrival = "";
  let previous = "";
  let hasActed = false;
  let earlier = kept();
  /** @type {(keyof Choice)[]} */
  let followed = [];

  const pointLinks = () => {
    const { label, head } = kept();
    const [whose, layer, place] = JSON.parse(head ?? "[]");
    for (const link of document.querySelectorAll("a[data-follows]")) {
      const url = new URL(link.getAttribute("href") ?? "", location.href);
      const follows = link.getAttribute("data-follows") ?? "";
      const values = {
        ...(follows.includes("label") && { label }),
        ...(follows.includes("head") && whose === probe() && { layer, head: place }),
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
   * @param {{ title: string, search: string, follows: (keyof Choice)[], visit: number }} page
   */
  ipbp.arrive = (page) => {
    document.title = page.title;
    arrival = page.search;
    previous = location.search;
    earlier = kept();
    hasActed = false;
    followed = page.follows;
    ipbp.follow();
    ipbp.open(page.visit);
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
    previous = location.search;
    sessionStorage.setItem("followed", JSON.stringify(choice));
    pointLinks();
  };

  for (const action of ["pointerdown", "keydown"]) {
    addEventListener(action, () => {
      hasActed = true;
    });
  }
})();
