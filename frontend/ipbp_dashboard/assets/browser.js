// What the other scripts share: making elements, calling the API and saving a file.
window.ipbp = window.ipbp || {};

// A proxy may show the dashboard under a prefix. `path` gives the page's own path, without that.
ipbp.root = document.documentElement.dataset.root;
ipbp.path = (url = location) => url.pathname.slice(ipbp.root.length).replace(/\/$/, "") || "/";

ipbp.set = (id, props) => document.getElementById(id) && dash_clientside.set_props(id, props);

ipbp.element = (tag, className, ...children) => {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children); // strings go in as text, never as markup
  return made;
};

ipbp.request = async (path, options) => {
  const token = sessionStorage.getItem("token");
  const headers = { ...options?.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`${ipbp.root}/api/v1${path}`, { ...options, headers }).catch(() => {
    throw ipbp.noAnswer();
  });
  if (response.ok) return response;
  if (response.status === 401) {
    ipbp.set("work-access", { hidden: false });
    throw new Error(`${token ? "That token is wrong." : "This needs a token."} Enter the server’s token above.`);
  }
  const body = await response.json().catch(() => null);
  if (body?.error?.code === "no_api") throw ipbp.noAnswer();
  throw new Error(body?.error?.message || `The IPBP service answered with status ${response.status}.`);
};

ipbp.save = (blob, name) => {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
};

ipbp.note = (message, kind) => ({
  namespace: "dash_html_components",
  type: "P",
  props: { children: message, className: `note ${kind}`, role: kind === "error" ? "alert" : "status" },
});
