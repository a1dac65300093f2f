// DOM helpers. Text from files only ever becomes a text node.

export const getElement = (id) => document.getElementById(id);

export function createElement(tagName, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

/** Replace the options of `select` by [value, text] pairs, keeping its value if that remains. */
export function setOptions(select, entries) {
  const current = [...select.options].map(({ value, text }) => [value, text]);
  if (JSON.stringify(current) === JSON.stringify(entries)) return;
  const selected = select.value;
  select.replaceChildren(...entries.map(([value, text]) => new Option(text, value, false, value === selected)));
}

/** Show the <main> element with `id`, and hide the others. */
export function showView(id) {
  for (const view of document.querySelectorAll("main")) view.hidden = view.id !== id;
}

// Close a drop-down menu on a click outside it or on one of its buttons.
addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    menu.open = menu.contains(target) && !target.matches("button");
  }
});
