// The browser's half of the feedback boxes in ui/components.py, and of ui/numbers.py.
window.ipbp = window.ipbp || {};

(() => {
  const DRAGGING_MS = 150;

  ipbp.tell = (control, message, kind = "info") =>
    ipbp.set(`${control}-feedback`, { children: message && ipbp.note(message, kind) });

  /**
   * Keeps a slider's box and track together. The track never rounds what was typed.
   * @param {string} text
   * @param {string | number} position
   */
  ipbp.slide = async (text, position) => {
    const { no_update: same, callback_context: context } = dash_clientside;
    if (!String(context.triggered_id).endsWith("-track")) {
      return [same, text?.trim() && Number.isFinite(Number(text)) ? Number(text) : same];
    }
    // Dash drops this answer if the track moves on meanwhile, so a drag asks the server only when it pauses.
    await new Promise((resume) => setTimeout(resume, DRAGGING_MS));
    return [String(position), same];
  };
})();
