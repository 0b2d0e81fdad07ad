// Uploading, cancelling and deleting on the Workbench page. Files go straight to the API, which streams them.
window.ipbp = window.ipbp || {};

(() => {
  const tell = (holder, message, kind) => ipbp.set(holder, { children: message && ipbp.note(message, kind) });
  const refresh = () => dash_clientside.set_props("work-changed", { data: Date.now() });

  const upload = async (resource, file) => {
    const holder = `work-${resource}-message`;
    const body = new FormData();
    body.append("file", file);
    tell(holder, `Uploading and checking ${file.name}…`, "waiting");
    try {
      const { id } = await (await ipbp.request(`/${resource}`, { method: "POST", body })).json();
      tell(holder, `Added ${id}.`, "info");
      if (resource === "treebanks") dash_clientside.set_props("work-added", { data: { id, at: Date.now() } });
      refresh();
    } catch (error) {
      tell(holder, error.message, "error");
    }
  };

  const act = async ({ method, path, confirm: question, leaves }) => {
    if (question && !confirm(question)) return;
    const holder = `work-${path.split("/")[1]}-message`;
    try {
      await ipbp.request(path, { method });
      tell(holder, null);
      if (leaves) ipbp.go("/workbench");
      else refresh();
    } catch (error) {
      tell(holder, error.message, "error");
    }
  };

  addEventListener("click", (event) => {
    const data = event.target.closest("button")?.dataset || {};
    if (data.method) act(data);
    if (!data.upload) return;
    const input = Object.assign(document.createElement("input"), { type: "file" });
    input.onchange = () => input.files[0] && upload(data.upload, input.files[0]);
    input.click();
  });
})();
