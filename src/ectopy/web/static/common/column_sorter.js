// Sortable column headers.

import { createElement } from "./dom.js";

const collator = new Intl.Collator("en", { numeric: true });

export class ColumnSorter {
  #header;
  #columns;
  #key = null;
  #direction = 1;

  /**
   * Make a button of each `[data-sort=KEY]` cell of `header`. `columns[KEY]` has `getValue(item)`,
   * and `isDescending` if the first click sorts downwards.
   */
  constructor(header, columns, handleChange) {
    this.#header = header;
    this.#columns = columns;
    for (const cell of header.querySelectorAll("[data-sort]")) {
      const key = cell.dataset.sort;
      const onclick = () => {
        this.setOrder(key, key === this.#key ? -this.#direction : columns[key].isDescending ? -1 : 1);
        handleChange();
      };
      cell.role = "columnheader";
      cell.replaceChildren(createElement("button", { className: "link", onclick }, cell.textContent));
    }
  }

  setOrder(key, direction) {
    this.#key = key;
    this.#direction = direction;
    for (const cell of this.#header.children) {
      cell.ariaSort = cell.dataset.sort === key ? (direction > 0 ? "ascending" : "descending") : null;
    }
  }

  /** Return `items` in the chosen order. Null values come last in both directions. */
  sortItems(items) {
    if (!this.#key) return items;
    const { getValue } = this.#columns[this.#key];
    return items.toSorted((first, second) => {
      const [left, right] = [getValue(first), getValue(second)];
      if (left === null || right === null) return (left === null) - (right === null);
      return this.#direction * (typeof left === "string" ? collator.compare(left, right) : left - right);
    });
  }
}
