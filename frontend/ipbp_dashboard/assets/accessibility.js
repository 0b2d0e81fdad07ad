// Mends the roles that Dash gives its controls, which no property of theirs can change.
(() => {
  const CHOICES = ":is(.dash-radioitems, .dash-checklist)";

  const mend = () => {
    // Dash calls real radio buttons and checkboxes a list box, whose options hide them from screen readers.
    for (const part of document.querySelectorAll(
      `${CHOICES}[role], ${CHOICES} :is([role="option"], [aria-selected])`,
    )) {
      part.removeAttribute("role");
      part.removeAttribute("aria-selected");
    }
    // The Tab key would reach a dropdown through a box that screen readers are told to ignore. style.css hides that box.
    for (const button of document.querySelectorAll('button.dash-dropdown[tabindex="-1"]')) {
      button.setAttribute("tabindex", "0");
    }
  };

  new MutationObserver(mend).observe(document.body, {
    subtree: true,
    childList: true,
    attributeFilter: ["aria-selected"],
  });
})();
