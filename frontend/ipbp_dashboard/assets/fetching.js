// Fetching a treebank of Universal Dependencies, on the Workbench, Ask and Examples pages.
window.ipbp = window.ipbp || {};

(() => {
  /** @typedef {{ name: string, release?: string, licence?: string }} Wanted */
  /** @typedef {{ id: string, name: string, licence: string | null }} Treebank */

  /** @type {Set<string>} Each of these buttons is still at work, and takes no second click. */
  const working = new Set();

  /** @param {string} holder @param {string} message @param {string} kind */
  const tell = (holder, message, kind) => ipbp.set(holder, { children: ipbp.note(message, kind) });

  /** @param {string} button @param {string} holder @param {() => Promise<void>} work */
  const once = async (button, holder, work) => {
    if (working.has(button)) return;
    working.add(button);
    ipbp.set(button, { disabled: true });
    try {
      await work();
    } catch (error) {
      tell(holder, /** @type {Error} */ (error).message, "error");
    }
    working.delete(button);
    ipbp.set(button, { disabled: false });
  };

  /** @param {Wanted} wanted @param {string} holder @returns {Promise<Treebank[]>} */
  const download = async (wanted, holder) => {
    tell(holder, `Downloading and checking ${wanted.name}…`, "waiting");
    const options = { method: "POST", body: JSON.stringify(wanted), headers: { "Content-Type": "application/json" } };
    return (await (await ipbp.request("/treebanks/fetch", options)).json()).treebanks;
  };

  /** @param {string} id */
  const typed = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id)).value.trim() || undefined;

  ipbp.fetchTreebank = () =>
    once("work-fetch", "work-fetch-feedback", async () => {
      const name = typed("work-fetch-name");
      if (!name) throw new Error("Name a treebank, such as UD_English-EWT.");
      const wanted = { name, release: typed("work-fetch-release"), licence: typed("work-fetch-licence") };
      const kept = await download(wanted, "work-fetch-feedback");
      const ids = kept.map(({ id }) => id);
      const licence = kept[0].licence ? `Its licence is ${kept[0].licence}.` : "It names no licence.";
      if (!document.getElementById("work-fetch")) return;
      ipbp.tell("work-fetch", `Added ${ids.join(", ")}. ${licence}`);
      const id = ids.find((each) => each.includes("-train")) ?? ids[0];
      dash_clientside.set_props("work-added", { data: { resource: "treebanks", id } });
      dash_clientside.set_props("work-changed", { data: Date.now() });
    });

  /** @param {{ file: string, fetch: Wanted }} offer */
  ipbp.fetchToAsk = ({ file, fetch: wanted }) =>
    once("ask-fetch", "ask-fetch-feedback", async () => {
      const kept = await download(wanted, "ask-fetch-feedback");
      const { id } = kept.find(({ name }) => name === file) ?? kept[0];
      if (document.getElementById("ask-fetch")) ipbp.askAgain({ treebank: id });
    });

  /** @param {{ file: string, fetch: Wanted | null, order: { treebank?: string } }} offer */
  ipbp.fetchAndEvaluate = ({ file, fetch: wanted, order }) =>
    once("examples-start", "examples-order-message", async () => {
      const kept = wanted ? await download(wanted, "examples-order-message") : [];
      const treebank = order.treebank ?? kept.find(({ name }) => name === file)?.id;
      if (!treebank) throw new Error(`The release has no file ${file}. Choose one of its others in the Workbench.`);
      const job = await ipbp.startJob({ body: { ...order, treebank }, form: "examples" });
      if (job) ipbp.set("examples-offer", { hidden: true });
    });
})();
