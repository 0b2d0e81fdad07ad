// The questions, traces and sentences that the user has added to a probe's report. They last as long as the tab.
window.ipbp = window.ipbp || {};

(() => {
  /** @typedef {Record<string, string[]>} Entries Each list of requests, as JSON, under its name in `/report`. */

  /** @param {string} probe @returns {Entries} */
  const kept = (probe) => JSON.parse(sessionStorage.getItem(`report of ${probe}`) ?? "{}");

  /** @param {string} probe @param {Entries} entries */
  const keep = (probe, entries) => {
    sessionStorage.setItem(`report of ${probe}`, JSON.stringify(entries));
    ipbp.showOwnReport();
  };

  /** @param {string} probe @param {HTMLButtonElement} button */
  const save = async (probe, button) => {
    const lists = Object.entries(kept(probe)).map(([name, list]) => [name, list.map((each) => JSON.parse(each))]);
    const body = JSON.stringify({ probe, ...Object.fromEntries(lists) });
    button.disabled = true;
    try {
      const options = { method: "POST", body, headers: { "Content-Type": "application/json" } };
      ipbp.save(await (await ipbp.request("/report", options)).blob(), `${probe}.html`);
    } catch (error) {
      ipbp.fail(/** @type {Error} */ (error));
    }
    button.disabled = false;
  };

  /** @param {string} title @param {(button: HTMLButtonElement) => void} action */
  const button = (title, action) => {
    const made = /** @type {HTMLButtonElement} */ (ipbp.element("button", "link", title));
    made.onclick = () => action(made);
    return made;
  };

  ipbp.showOwnReport = () => {
    for (const holder of document.querySelectorAll(".own-report")) {
      const probe = holder.getAttribute("data-probe") ?? "";
      const count = Object.values(kept(probe)).flat().length;
      const own = count === 1 ? "the result" : `the ${count} results`;
      const saving = button(`Save it with ${own} that you added`, (pressed) => save(probe, pressed));
      const clearing = button(`Forget ${count === 1 ? "it" : "them"}`, () => keep(probe, {}));
      holder.replaceChildren(...(count ? [" · ", saving, " · ", clearing] : []));
    }
  };

  addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLElement)) return;
    const { report: name, entry } = target.dataset;
    if (!name || !entry) return;
    const { probe } = JSON.parse(entry);
    const entries = kept(probe);
    keep(probe, { ...entries, [name]: [...new Set([...(entries[name] ?? []), entry])] });
    // The mark holds for this request alone, and Dash may give the button another.
    target.dataset.added = "";
    new MutationObserver((_, observer) => {
      delete target.dataset.added;
      observer.disconnect();
    }).observe(target, { attributeFilter: ["data-entry"] });
  });
})();
