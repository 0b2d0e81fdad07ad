// Navigation, and keeping the address in step with the view.
window.ipbp = window.ipbp || {};

(() => {
  let visits = 0;
  const CHANGE = ["cut", "cut_from", "cut_in", "off"]; // these hold only for one sentence and one model

  ipbp.route = (byTab = false) => ({ path: ipbp.path(), search: ipbp.withSentence(location.search), panel: location.hash.slice(1), by_tab: byTab, visit: visits++ });
  const show = (byTab) => {
    ipbp.closePage();
    ipbp.leave();
    dash_clientside.set_props("route", { data: ipbp.route(byTab === true) });
  };
  ipbp.showAgain = show;
  ipbp.go = (address, byTab) => {
    history.pushState(null, "", address);
    show(byTab);
    scrollTo(0, 0);
  };

  ipbp.setAddress = (address) => {
    // A slow answer from a page that has since been left must not change the new page's address.
    if (address && address.split("?")[0] === ipbp.root + ipbp.path()) {
      ipbp.replaceAddress(new URL(address, location));
    }
    ipbp.follow();
  };

  // Shows the page afresh with one value changed, and without those that then mean nothing.
  ipbp.switchTo = (name, value, dropped) => {
    const query = new URLSearchParams(location.search);
    if (!value || value === query.get(name)) return;
    query.set(name, value);
    for (const each of dropped) query.delete(each);
    ipbp.go(`${location.pathname}?${query}`);
  };
  ipbp.switchProbe = (probe) => {
    // Each probe opens on its own default, since an encoder's direction would be a causal model's hidden scores.
    const isPapers = ipbp.path() === "/parse" && new URLSearchParams(location.search).get("orientation") !== "visible";
    const usual = isPapers ? [] : ["orientation"];
    const pooling = new URLSearchParams(location.search).get("pooling");
    if (pooling === document.querySelector("main > [data-usual]")?.dataset.usual) usual.push("pooling");
    ipbp.switchTo("probe", probe, ["layer", "head", "zoom", "budget", "job", "page", "read", "looks", ...CHANGE, ...usual]);
  };

  ipbp.parseAddress = (text, pooling, decoder, compare, orientation, budget, alpha, paperOrientation, split, language, arc, kind, change, read, layer, head, mask, probe, reading) => {
    const chosen = arc ? { sentence: arc.sentence, word: arc.word, of: arc.pooling } : {};
    const paper = pooling.startsWith("ipbp") || compare[0] ? { budget, alpha } : null;
    if (paper && orientation !== "visible" && paperOrientation === "transposed") paper.orientation = paperOrientation;
    const masked = mask ? { mask, mask_kind: kind } : {};
    const changed = { cut: change.cut?.[0], cut_from: change.cut?.[1], cut_in: change.cut_in, off: change.off.join(",") || null };
    const values = { probe, pooling, decoder, compare: compare[0], orientation: orientation === "default" ? null : orientation, ...paper, ...chosen, layer, head, looks: reading?.head === `${layer}.${head}` ? reading.looks : null, ...changed, ...masked, ...ipbp.stepAddress(), read: read.join(",") || null, language: language === "auto" ? null : language, split, text };
    const query = new URLSearchParams(Object.entries(values).filter(([, value]) => value != null));
    ipbp.setAddress(`${ipbp.root}/parse?${query}`);
  };

  addEventListener("popstate", show);
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='/']:not([target])");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    ipbp.go(link.href, "follows" in link.dataset);
  });
})();
