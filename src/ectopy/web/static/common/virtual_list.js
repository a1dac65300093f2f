// A scrolling list that creates DOM rows only for the items in view.

import { createElement } from "./dom.js";
import { clampValue, listRange } from "./numbers.js";

const OVERSCAN_ROW_COUNT = 8;

export class VirtualList {
  items = [];
  #container;
  #content = createElement("div", { className: "virtual-rows", role: "presentation" });
  #createRow;
  /** The rendered rows by index, each with the JSON of the item that it shows. */
  #rows = new Map();
  #selectedIndex = -1;

  /** `container` scrolls, and has the CSS property `--row-height`. */
  constructor(container, createRow) {
    this.#container = container;
    this.#createRow = createRow;
    container.append(this.#content);
    container.addEventListener("scroll", () => this.#renderRows());
    new ResizeObserver(() => this.#renderRows()).observe(container);
  }

  /** Replace the items. The scroll offset and the rows of unchanged items are kept. */
  setItems(items) {
    this.items = items;
    this.#renderRows();
  }

  /** Highlight the row at `index`; -1 for none. */
  setSelectedIndex(index) {
    this.#selectedIndex = index;
    this.#renderRows();
  }

  /** Scroll by the least distance that shows the row at `index`. */
  scrollToIndex(index) {
    const { scrollTop, clientHeight } = this.#container, rowHeight = this.#getRowHeight();
    this.#container.scrollTop = clampValue(scrollTop, (index + 1) * rowHeight - clientHeight, index * rowHeight);
    this.#renderRows();
  }

  #getRowHeight() {
    return parseFloat(getComputedStyle(this.#container).getPropertyValue("--row-height"));
  }

  #renderRows() {
    const rowHeight = this.#getRowHeight(), count = this.items.length;
    this.#content.style.height = `${count * rowHeight}px`;
    const { scrollTop, clientHeight, id } = this.#container;
    const start = clampValue(Math.floor(scrollTop / rowHeight) - OVERSCAN_ROW_COUNT, 0, count);
    const end = Math.min(Math.ceil((scrollTop + clientHeight) / rowHeight) + OVERSCAN_ROW_COUNT, count);
    for (const [index, { element, json }] of this.#rows) {
      if (index < start || index >= end || json !== JSON.stringify(this.items[index])) {
        element.remove();
        this.#rows.delete(index);
      }
    }
    // Insert each new row before its successor, so that the tab order is the visual order.
    let successor = null;
    for (const index of listRange(start, end).reverse()) {
      if (!this.#rows.has(index)) {
        const item = this.items[index], element = this.#content.insertBefore(this.#createRow(item), successor);
        element.id = `${id}-row-${index}`;
        this.#rows.set(index, { element, json: JSON.stringify(item) });
      }
      successor = this.#rows.get(index).element;
      successor.style.top = `${index * rowHeight}px`;
      successor.ariaSelected = index === this.#selectedIndex ? "true" : null;
    }
    this.#container.ariaActiveDescendantElement = this.#rows.get(this.#selectedIndex)?.element ?? null;
  }
}
