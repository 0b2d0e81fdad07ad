// Stepping through a sentence on the Parse page. The server draws every step in one picture, and one is shown at a time.
window.ipbp = window.ipbp || {};

(() => {
  /** @typedef {{ svg: string, request: object }} Steps */
  /** @type {{ request: object, slider: HTMLInputElement } | null} */
  let shown = null;

  const holder = () => document.getElementById("step-picture");

  /** The step that the user chose. Without one, the whole sentence is shown. */
  ipbp.stepAddress = () => ({ step: holder()?.dataset.step || null });

  /** @param {string} step */
  const remember = (step) => {
    const url = new URL(location.href);
    holder()?.setAttribute("data-step", step);
    if (step) url.searchParams.set("step", step);
    else url.searchParams.delete("step");
    history.replaceState(history.state, "", url);
  };

  /** @param {string} picture @param {number} step */
  const stepper = (picture, step) => {
    const { element } = ipbp;
    const whole = new DOMParser().parseFromString(picture, "image/svg+xml").documentElement;
    const steps = [...whole.querySelectorAll(".step")];
    const notes = [...whole.querySelectorAll(".note title")].map((each) => each.textContent ?? "");
    const [width, height] = ["width", "height"].map((name) => Number(steps[0].getAttribute(`data-${name}`)));
    const svg = /** @type {SVGSVGElement} */ (whole.cloneNode());
    svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    svg.setAttribute("height", `${height}`);
    Object.assign(svg.style, { width: `${1.2 * width}px`, minWidth: `${0.85 * width}px` });
    const scroll = Object.assign(element("div", "scroll", svg), { tabIndex: 0 });
    const slider = Object.assign(document.createElement("input"), { type: "range", min: "1", max: `${steps.length}` });
    const count = element("span", "", "");
    slider.value = `${step || steps.length}`;
    slider.setAttribute("aria-label", "Words read");

    const draw = () => {
      const own = steps[slider.valueAsNumber - 1];
      svg.replaceChildren(own);
      count.textContent = `Word ${slider.value} of ${steps.length}`;
      slider.setAttribute("aria-valuetext", own.querySelector(".told")?.textContent ?? "");
      const newest = [...own.querySelectorAll(".read")].at(-1)?.getBoundingClientRect();
      const frame = scroll.getBoundingClientRect();
      if (newest) scroll.scrollLeft += newest.x - frame.x - 0.7 * frame.width;
    };
    slider.oninput = () => {
      draw();
      remember(slider.value);
    };
    const footnote = element("p", "footnote", notes.join(" ").replaceAll("`", ""));
    holder()?.replaceChildren(element("div", "step-slider", slider, count), scroll, footnote);
    draw();
    return slider;
  };

  /** @param {Steps | null} steps */
  ipbp.showSteps = (steps) => {
    // A step counts the words of one sentence, so only the first that is shown takes it from the address.
    if (shown?.slider.isConnected) remember("");
    const step = Number(holder()?.dataset.step);
    holder()?.replaceChildren();
    shown = steps && { request: steps.request, slider: stepper(steps.svg, step) };
    if (shown && step) holder()?.closest(".card")?.scrollIntoView({ block: "nearest" });
  };

  /** @param {string} kind @param {object} request @param {string} step */
  const save = async (kind, request, step) => {
    const query = { csv: "format=csv", all: "format=svg" }[kind] ?? `format=svg&step=${step}`;
    const options = { method: "POST", body: JSON.stringify(request), headers: { "Content-Type": "application/json" } };
    const file = await (await ipbp.request(`/read?${query}`, options)).blob();
    // The byte-order mark makes Excel read UTF-8.
    if (kind === "csv") ipbp.save(new Blob(["\ufeff", file], { type: file.type }), "words.csv");
    else if (kind === "all") ipbp.save(file, "steps.svg");
    else ipbp.save(kind === "png" ? await ipbp.bitmap(file) : file, `step-${step}.${kind}`);
  };

  addEventListener("click", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    const { saves, steps: probe } = target.dataset ?? {};
    if (saves && shown) save(saves, shown.request, shown.slider.value).catch(ipbp.fail);
    if (!probe) return;
    remember("1");
    ipbp.switchProbe(probe);
  });

  // The arrow keys step from anywhere but a control that has its own use for them.
  addEventListener("keydown", (event) => {
    const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const target = /** @type {Element} */ (event.target);
    const isFree = target === document.body || (target.closest(".stepping") && target !== shown?.slider);
    const isPlain = !(event.altKey || event.ctrlKey || event.metaKey || event.shiftKey);
    if (!way || !isFree || !isPlain || !shown?.slider.isConnected) return;
    event.preventDefault();
    shown.slider.stepUp(way);
    shown.slider.dispatchEvent(new Event("input"));
  });
})();
