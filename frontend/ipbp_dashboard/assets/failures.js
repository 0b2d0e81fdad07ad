// Says that the service failed, marks the results that are then out of date, and catches up when it is back.
//
// Every callback passes through here. Callbacks only read, so one that finds no service is held and sent again, and to
// Dash it is merely slow. The page then recovers with the settings and the text that it has by then.
window.ipbp = window.ipbp || {};

(() => {
  const RETRY_MS = 1500;
  const UNAVAILABLE = [502, 503, 504];
  const NO_ANSWER =
    "The IPBP service does not answer, so what is shown may not match its settings. " +
    "Check that it is running. This page will catch up by itself.";
  const FRAME = "frame.children";
  const send = window.fetch.bind(window);

  /** @typedef {{ id: string | Record<string, unknown> }} Output */
  /** @type {Map<string, { message: string, stale: Element[] }>} Each lasts until what failed has succeeded. */
  const failures = new Map();
  /** @type {Map<string, object>} The latest request of each callback. */
  const latest = new Map();
  let sending = new AbortController();
  /** @type {Promise<unknown>} Callbacks wait for this before they are sent. */
  let gate = Promise.resolve();
  /** From the moment that a page is left until the next has come, only the frame's callback is sent. */
  let isLeaving = false;

  const pause = () => new Promise((resume) => setTimeout(resume, RETRY_MS));
  const wholePage = () => [...document.querySelectorAll("main")];

  const draw = () => {
    const stale = [...failures.values()].flatMap((failure) => failure.stale);
    for (const part of document.querySelectorAll("[data-stale]")) part.removeAttribute("data-stale");
    for (const part of stale) part.setAttribute("data-stale", "");
    // A number's box explains itself, and is not repeated here.
    const messages = new Set([...failures.values()].map((failure) => failure.message).filter(Boolean));
    const holder = document.getElementById("failure");
    if (holder && holder.textContent !== [...messages].join("")) {
      holder.replaceChildren(...[...messages].map((message) => ipbp.element("p", "note error", message)));
    }
  };

  /** @param {string} key @param {string} message @param {Element[]} stale */
  const fail = (key, message, stale) => {
    failures.set(key, { message, stale });
    draw();
  };

  /** @param {string} key */
  const forget = (key) => failures.delete(key) && draw();

  /**
   * Finds what a callback draws. Anything on the page may be drawn from a store, which has no element.
   * @param {Output[]} outputs
   */
  const drawnBy = (outputs) => {
    const shown = outputs.filter(({ id }) => typeof id === "string" || !id.address);
    const parts = shown.map(({ id }) => document.getElementById(String(id)));
    return parts.every((part) => part !== null) ? parts.map((part) => part.closest(".chart") ?? part) : wholePage();
  };

  /** @param {Response} response */
  const explanation = async (response) => {
    const { error } = await response.json().catch(() => ({}));
    if (error?.explained) return "";
    return error?.message ?? `The IPBP service answered with status ${response.status}. Reload the page.`;
  };

  /**
   * The whole answer is read here, so that a request that is withdrawn cannot break off in Dash's hands.
   * @param {RequestInfo | URL} address @param {RequestInit} options
   */
  const answer = async (address, options) => {
    const response = await send(address, options);
    const body = await response.text();
    return new Response(body || null, response);
  };

  const withdrawRequests = () => {
    sending.abort();
    sending = new AbortController();
  };

  /** @param {RequestInfo | URL} address @param {RequestInit} options */
  const callback = async (address, options) => {
    const { outputs, output } = JSON.parse(String(options.body));
    const key = JSON.stringify([output, outputs]);
    if (!isLeaving || output === FRAME) latest.set(key, options);
    for (await gate; latest.get(key) === options; await gate) {
      const { signal } = sending;
      const response = await answer(address, { ...options, signal }).catch(() => null);
      if (signal.aborted || latest.get(key) !== options) continue;
      if (response?.ok) {
        if (output === FRAME) isLeaving = false;
        forget(key);
        return response;
      }
      if (response && !UNAVAILABLE.includes(response.status)) {
        fail(key, await explanation(response), drawnBy([outputs ?? []].flat(2)));
        break;
      }
      fail(key, NO_ANSWER, wholePage());
      await pause();
    }
    return new Response(null, { status: 204 }); // which tells Dash to change nothing
  };

  window.fetch = (address, options) =>
    options && String(address).includes("/_dash-update-component")
      ? callback(address, options)
      : send(address, options);

  // An upload, a job or a download is never sent again unasked. Its error stays until the service is back.
  ipbp.noAnswer = () => {
    const error = new Error("The IPBP service does not answer, so this was not done. Check that it is running.");
    if (!failures.has("service")) awaitService(error.message);
    return error;
  };

  /** @param {string} message */
  const awaitService = async (message) => {
    fail("service", NO_ANSWER, []);
    do await pause();
    while (!(await send(`${ipbp.root}/api/v1/health`).catch(() => null))?.ok);
    forget("service");
    if (failures.get("action")?.message === message) forget("action");
    for (const note of document.querySelectorAll("main .note.error")) {
      if (note.textContent === message && note.parentElement?.id) ipbp.set(note.parentElement.id, { children: null });
    }
  };

  // This is for an action with no place of its own for a message. It lasts until the next click.
  ipbp.fail = (error) => fail("action", error.message, []);
  addEventListener("pointerdown", () => forget("action"));

  /**
   * A page must not ask for its subject while that is being deleted. If the page stays, its callbacks then go on.
   * @param {() => Promise<void>} work
   */
  ipbp.withCallbacksHeld = (work) => {
    withdrawRequests();
    const done = work();
    gate = done.catch(() => null);
    return done;
  };

  // A page that has been left asks for nothing more and takes no clicks, and the next has none of its failures.
  ipbp.closePage = () => {
    isLeaving = true;
    latest.clear();
    withdrawRequests();
    for (const page of wholePage()) page.inert = true;
    for (const key of failures.keys()) if (key !== "service") forget(key);
  };
})();
