// Jobs whose result is shown where they were started, and sending on the minimal pairs that a page has made.
window.ipbp = window.ipbp || {};

(() => {
  /** @param {string} form @param {string | null} message @param {string} kind */
  const tell = (form, message, kind) =>
    ipbp.set(`${form}-order-message`, { children: message && ipbp.note(message, kind) });

  /**
   * `shown` starts the ids of the store that takes the job's id, and of the place where its result appears.
   * @param {{ body: object, form: string, shown?: string, problem?: string }} order
   */
  ipbp.startShown = async ({ body, form, shown = form, problem }) => {
    if (problem) return tell(form, problem, "error");
    const job = await ipbp.startJob({ body, form });
    const result = document.getElementById(`${shown}-result`);
    if (!job || !result) return;
    dash_clientside.set_props(`${shown}-job`, { data: job.id });
    if (shown !== form) scrollTo(0, 0);
  };

  let isSending = false;

  /**
   * With an `order` the pairs are kept on the server for it, and with none they are saved as a file.
   * @param {{ request: object, name: string, order: object | null }} made
   */
  ipbp.sendPairs = async ({ request, name, order }) => {
    if (isSending) return;
    isSending = true;
    tell("make", "Making all the pairs…", "waiting");
    try {
      const options = {
        method: "POST",
        body: JSON.stringify(request),
        headers: { "Content-Type": "application/json" },
      };
      const file = await (await ipbp.request("/pairs/make?format=jsonl", options)).blob();
      if (order) {
        const body = new FormData();
        body.append("file", file, name);
        const { id } = await (await ipbp.request("/pairs", { method: "POST", body })).json();
        await ipbp.startShown({ body: { ...order, pairs: id }, form: "make", shown: "score" });
      } else {
        ipbp.save(file, name);
        tell("make", null, "info");
      }
    } catch (error) {
      tell("make", /** @type {Error} */ (error).message, "error");
    }
    isSending = false;
  };
})();
