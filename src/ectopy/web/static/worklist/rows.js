// The worklist's columns: how a row is displayed, sorted and filtered.

import { createElement, getElement, setOptions } from "../common/dom.js";
import { formatDuration } from "../common/format.js";
import { formatReviewRoute } from "../common/routes.js";

// In order of urgency.
const VERDICTS = ["critical", "abnormal", "cannot assess", "minor findings", "no events", "normal"];
const STATUSES = ["failed", "not analysed", "unreviewed", "edited", "reviewed"];
const STRIP_MAX_S = 120, HOUR_S = 3600;

const FILTERS = {
  "verdict-filter": {
    "Any verdict": () => true,
    "critical or abnormal": (row) => row.verdict === "critical" || row.verdict === "abnormal",
    ...Object.fromEntries(VERDICTS.map((verdict) => [verdict, (row) => row.verdict === verdict])),
  },
  "status-filter": {
    "Any review state": () => true,
    "still to review": (row) => row.status !== "reviewed",
    ...Object.fromEntries(STATUSES.map((status) => [status, (row) => row.status === status])),
  },
  "duration-filter": {
    "Any duration": () => true,
    "up to 2 min": (row) => row.duration_s !== null && row.duration_s <= STRIP_MAX_S,
    "2 min to 1 h": (row) => row.duration_s > STRIP_MAX_S && row.duration_s <= HOUR_S,
    "over 1 h": (row) => row.duration_s > HOUR_S,
  },
};

export const SORT_COLUMNS = {
  name: { getValue: (row) => row.name },
  date: { getValue: (row) => row.date, isDescending: true },
  duration: { getValue: (row) => row.duration_s, isDescending: true },
  verdict: { getValue: (row) => row.verdict && VERDICTS.indexOf(row.verdict) },
  headline: { getValue: (row) => row.headline },
  status: { getValue: (row) => STATUSES.indexOf(row.status) },
};

export function bindFilters(handleChange) {
  getElement("filter").oninput = handleChange;
  for (const [id, predicates] of Object.entries(FILTERS)) {
    setOptions(getElement(id), Object.keys(predicates).map((name) => [name, name]));
    getElement(id).onchange = handleChange;
  }
}

/** Return the rows that pass each selector and contain each word of the search text. */
export function filterRows(rows) {
  const words = getElement("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const predicates = Object.entries(FILTERS).map(([id, options]) => options[getElement(id).value]);
  return rows.filter((row) => {
    const text = [row.name, row.date, row.headline, row.comment].join(" ").toLowerCase();
    return words.every((word) => text.includes(word)) && predicates.every((predicate) => predicate(row));
  });
}

function createTag(value, text = value) {
  const tag = createElement("span", { className: "tag" }, text);
  tag.dataset.value = value;
  return tag;
}

/** `handleRemove` is the click handler of an upload's Remove button. */
export function createRow(row, handleRemove) {
  const createCell = (properties, ...children) => createElement("span", { role: "cell", ...properties }, ...children);
  const nameCell = createCell({ className: "name" },
    createElement("a", { href: formatReviewRoute(row.key), title: row.name }, row.name));
  if (row.upload) {
    nameCell.append(
      createTag("upload", `upload ${row.upload.id.slice(0, 4)}`),
      createElement("button", { className: "link", ariaLabel: `Remove ${row.name}`, onclick: handleRemove }, "Remove"),
    );
  }
  return createElement("div", { className: "row", role: "row" },
    nameCell,
    createCell(row.is_file_date ? { className: "muted", title: "The file's modification time" } : {}, row.date),
    createCell({}, row.duration_s === null ? "" : formatDuration(row.duration_s)),
    createCell({}, row.verdict ? createTag(row.verdict) : ""),
    createCell({ title: row.headline ?? "" }, row.headline ?? ""),
    createCell({ title: row.comment }, createTag(row.status)));
}
