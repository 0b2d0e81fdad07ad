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

  // Whoever opens the settings of one page finds them open on the next.
  addEventListener("click", ({ target }) => {
    const details = target instanceof Element && target.closest("details.more > summary")?.parentElement;
    if (details instanceof HTMLDetailsElement) sessionStorage.setItem("more settings", details.open ? "" : "open");
  });

  const PANEL_MS = 200;

  /**
   * A panel may have to wait for the model. The page stays where it is once the user has done anything.
   * @param {Element} main @param {string} id
   */
  const showPanel = async (main, id) => {
    const acted = new AbortController();
    for (const action of ["pointerdown", "keydown", "wheel"]) addEventListener(action, () => acted.abort(), acted);
    while (main.isConnected && !acted.signal.aborted && !document.getElementById(id)?.checkVisibility()) {
      await new Promise((resume) => setTimeout(resume, PANEL_MS));
    }
    await ipbp.drawn();
    if (main.isConnected && !acted.signal.aborted) document.getElementById(id)?.scrollIntoView();
    acted.abort();
  };

  /** @param {number} visit @param {string} panel */
  ipbp.open = async (visit, panel) => {
    const find = () => document.querySelector(`main[data-visit="${visit}"]`);
    await new Promise(requestAnimationFrame);
    ipbp.showOwnReport();
    if (sessionStorage.getItem("more settings")) {
      for (const details of find()?.querySelectorAll("details.more") ?? []) details.setAttribute("open", "");
    }
    await ipbp.drawn();
    const main = find();
    main?.removeAttribute("aria-busy");
    if (main && panel) showPanel(main, panel);
  };
})();
