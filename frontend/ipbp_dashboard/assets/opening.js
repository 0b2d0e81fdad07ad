// A page is shown once its parts have been drawn, since each one that came later would move the others.
// style.css hides it until then, and limits the wait on a page that also waits for the model.
window.ipbp = window.ipbp || {};

(() => {
  /** @param {HTMLElement} graph Plotly fits a chart to its box only some time after the box has changed. */
  const isFitted = (graph) => {
    const svg = graph.querySelector(".main-svg");
    return Boolean(svg && Math.hypot(svg.clientWidth - graph.clientWidth, svg.clientHeight - graph.clientHeight) < 2);
  };

  const isDrawn = () => {
    if (document.querySelector("._dash-loading-callback, .dash-graph--pending, main[inert]")) return false;
    // Dash fetches the code of its menus and charts only on meeting one. The header always has a menu.
    if (!document.getElementById("probe-choice") || document.querySelector(".chart:not(:has(.dash-graph))"))
      return false;
    const graphs = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".dash-graph"));
    return [...graphs].every((graph) => !graph.checkVisibility() || isFitted(graph));
  };

  // One callback's answer starts the next only in the following frame.
  const QUIET_FRAMES = 3;

  /** Resolves once the page asks for nothing and has drawn all that it was given, or says why it cannot. */
  ipbp.drawn = async () => {
    for (let quiet = 0; quiet < QUIET_FRAMES && !document.getElementById("failure")?.textContent; ) {
      await new Promise(requestAnimationFrame);
      quiet = document.querySelector("main") && isDrawn() ? quiet + 1 : 0;
    }
  };

  /** @param {number} visit */
  ipbp.open = async (visit) => {
    await ipbp.drawn();
    document.querySelector(`main[data-visit="${visit}"]`)?.removeAttribute("aria-busy");
  };
})();
