// The browser's half of the Workbench's form: a sign for each press of Start, and messages in the page's own words.
window.ipbp = window.ipbp || {};

(() => {
  const MESSAGE = "work-order-message";
  const DOUBLE_CLICK_MS = 600;
  const LONGEST_WAIT_MS = 20_000;

  /** @param {string} message @param {string} kind */
  const tell = (message, kind) => ipbp.set(MESSAGE, { children: ipbp.note(message, kind) });

  addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.id === "work-start") tell("Starting…", "waiting");
  });

  // What was said of the last order is not true of the form once the user edits it. A menu's list opens outside it.
  for (const action of ["input", "change"]) {
    addEventListener(action, ({ target }) => {
      if (target instanceof Element && target.closest(".job-form, .dash-dropdown-content")) {
        ipbp.set(MESSAGE, { children: null });
      }
    });
  }

  /**
   * The page must not move under the second click of a double click, nor once the user has moved on.
   * @param {string} id
   */
  const bringIntoView = async (id) => {
    const [top, began] = [scrollY, Date.now()];
    let row = null;
    while (!row && Date.now() - began < LONGEST_WAIT_MS) {
      await new Promise((resume) => setTimeout(resume, DOUBLE_CLICK_MS));
      row = document.querySelector(`[data-job="${id}"]`);
    }
    if (scrollY === top) row?.scrollIntoView({ block: "nearest", behavior: "smooth" });
  };

  /** @param {{ problem?: string, field?: string, body?: object }} order */
  ipbp.submitForm = async (order) => {
    if (order.problem) {
      const field = document.querySelector(`[data-field="${order.field}"]`);
      field?.closest("details")?.setAttribute("open", "");
      /** @type {HTMLElement | null | undefined} */ (field?.querySelector("button, input:not([aria-hidden])"))?.focus();
      tell(order.problem, "error");
      return;
    }
    const job = await ipbp.startJob(order);
    if (job) bringIntoView(job.id);
  };

  /**
   * The API names a job by its id, and an option by its key. The page has a title for each.
   * @param {string} message
   * @param {Record<string, string>} titles
   */
  ipbp.inOwnWords = (message, titles = {}) => {
    /** @param {string} whole @param {string} id */
    const job = (whole, id) => {
      const title = document.querySelector(`[data-job="${id}"] b`)?.textContent;
      return title ? `job “${title}”` : whole;
    };
    /** @param {string} whole @param {string} path */
    const place = (whole, path) => {
      const title = path.split(".").findLast((key) => Object.hasOwn(titles, key));
      return title ? `${titles[title]}: ` : whole;
    };
    /** @param {string} whole @param {string} key */
    const option = (whole, key) => (Object.hasOwn(titles, key) ? `“${titles[key]}”` : whole);
    const worded = message.replace(/job ([0-9a-f]{12})\b/g, job).replace(/`(\w+)`/g, option);
    return worded.replace(/(?<=^|\. )(\w\S*): /g, place);
  };
})();
