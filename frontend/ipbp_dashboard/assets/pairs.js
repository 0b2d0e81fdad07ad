// The changes that the page of minimal pairs makes. They go straight to the API, with the user's token.
window.ipbp = window.ipbp || {};

(() => {
  /** @param {object} body @param {string} form */
  const score = async (body, form) => {
    const job = await ipbp.startJob({ body, form });
    if (!job || !document.getElementById("score-result")) return;
    dash_clientside.set_props("score-job", { data: job.id });
    scrollTo(0, 0);
  };

  /** @param {{ body: { pairs: string[] } }} order */
  ipbp.scorePairs = ({ body }) => {
    if (body.pairs.length) return score(body, "score");
    const message = "No file is chosen. Choose one, upload one in the Workbench, or make one below.";
    ipbp.set("score-order-message", { children: ipbp.note(message, "error") });
  };
})();
