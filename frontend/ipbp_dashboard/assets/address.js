// Navigation, and keeping the address in step with the view.
window.ipbp = window.ipbp || {};

(() => {
  let visits = 0;
  const LONGEST_ADDRESS = 8000; // servers refuse much longer ones, which would break reloading

  ipbp.route = () => ({ path: location.pathname, search: location.search, visit: visits++ });
  const show = () => dash_clientside.set_props("route", { data: ipbp.route() });
  const go = (address) => {
    history.pushState(null, "", address);
    show();
  };

  ipbp.setAddress = (address) => {
    // A slow answer from a page that has since been left must not change the new page's address.
    if (address && address.split("?")[0] === (location.pathname.replace(/(.)\/$/, "$1"))) {
      history.replaceState(null, "", address);
    }
  };

  ipbp.switchProbe = (probe) => {
    const query = new URLSearchParams(location.search);
    if (!probe || probe === query.get("probe")) return;
    query.set("probe", probe);
    // These mean nothing in another model.
    for (const name of ["layer", "head", "budget"]) query.delete(name);
    go(`${location.pathname}?${query}`);
  };

  ipbp.parseAddress = (text, pooling, decoder, compare, budget, alpha, orientation, arc, layer, head, mask, kind, probe) => {
    const chosen = arc ? { sentence: arc.sentence, word: arc.word, of: arc.pooling } : {};
    const paper = pooling !== "joint" || compare[0] ? { budget, alpha, orientation } : {};
    const masked = mask ? { mask, mask_kind: kind } : {};
    const values = { probe, pooling, decoder, compare: compare[0], ...paper, ...chosen, layer, head, ...masked, text };
    const query = new URLSearchParams(Object.entries(values).filter(([, value]) => value != null));
    if (String(query).length > LONGEST_ADDRESS) query.delete("text");
    ipbp.setAddress(`/parse?${query}`);
  };

  addEventListener("popstate", show);
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='/']:not([target])");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(link.href);
    scrollTo(0, 0);
  });
})();
