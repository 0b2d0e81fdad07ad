// Every change that the Workbench page makes. They go straight to the API, with the user's token.
window.ipbp = window.ipbp || {};

(() => {
  const tell = (holder, message, kind) => ipbp.set(holder, { children: message && ipbp.note(message, kind) });
  const refresh = () => dash_clientside.set_props("work-changed", { data: Date.now() });

  const upload = async (resource, file) => {
    const holder = `work-${resource}-message`;
    const body = new FormData();
    body.append("file", file);
    for (const field of ["name", "good", "bad"]) {
      const typed = document.getElementById(`work-${resource}-${field}`)?.value.trim();
      if (typed) body.append(field, typed);
    }
    tell(holder, `Uploading and checking ${file.name}…`, "waiting");
    try {
      const { id } = await (await ipbp.request(`/${resource}`, { method: "POST", body })).json();
      tell(holder, `Added ${id}.`, "info");
      for (const side of ["good", "bad"]) ipbp.set(`work-${resource}-${side}`, { value: "" }); // they could misread the next file
      dash_clientside.set_props("work-added", { data: { resource, id, at: Date.now() } });
      refresh();
    } catch (error) {
      tell(holder, error.message, "error");
    }
  };

  const act = async ({ method, path, confirm: question, leaves, told }) => {
    if (question && !confirm(question)) return;
    const work = async () => {
      await ipbp.request(path, { method });
      tell(`work-${path.split("/")[1]}-message`, null);
      if (!leaves) return refresh();
      const address = new URL(location.href);
      for (const name of path.startsWith("/sweeps/") ? ["sweep", "job"] : ["probe"]) address.searchParams.delete(name);
      history.replaceState(null, "", address);
      ipbp.showAgain();
    };
    try {
      await (leaves ? ipbp.withCallbacksHeld(work) : work());
    } catch (error) {
      ipbp.tell(told, ipbp.inOwnWords(error.message), "error");
    }
  };

  // A double click orders the same job twice, and its second order can come after the first has been answered.
  const REPEAT_MS = 2000;
  const justOrdered = new Map();

  // `form` starts the ids of the button, message and store that belong to the order.
  ipbp.startJob = async ({ body: order, form, queued, titles }) => {
    const body = JSON.stringify(order);
    if (!justOrdered.has(body)) {
      const sent = ipbp.request("/jobs", { method: "POST", body, headers: { "Content-Type": "application/json" } });
      justOrdered.set(body, sent.then((response) => response.json()));
      sent.then(() => setTimeout(() => justOrdered.delete(body), REPEAT_MS), () => justOrdered.delete(body));
    }
    ipbp.set(`${form}-start`, { disabled: true });
    try {
      const job = await justOrdered.get(body);
      tell(`${form}-order-message`, queued || null, "info");
      if (document.getElementById(`${form}-start`)) dash_clientside.set_props(`${form}-changed`, { data: Date.now() });
      return job;
    } catch (error) {
      tell(`${form}-order-message`, ipbp.inOwnWords(error.message, titles), "error");
    } finally {
      ipbp.set(`${form}-start`, { disabled: false });
    }
  };

  // The token stays in this tab, and no callback is given it.
  ipbp.keepToken = (typed) => {
    if (typed == null) return sessionStorage.getItem("token") || "";
    sessionStorage.setItem("token", typed.replace(/[^!-~]/g, ""));
    return dash_clientside.no_update;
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
