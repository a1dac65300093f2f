// The title bar, the notes, the choice of leads, the list of edits and the selected beat.

import { downloadFile } from "../common/api.js";
import { createElement, getElement } from "../common/dom.js";
import { formatDuration, formatNumber } from "../common/format.js";
import { createBadge, LABEL_NAMES, LABELS } from "../common/labels.js";
import { handleAction, handleSingleClick } from "../common/messages.js";
import { formatReviewRoute } from "../common/routes.js";
import { session } from "./session.js";

export function renderTitleBar() {
  const { state, key, path } = session.store;
  document.title = `${state.name}: ectopy`;
  getElement("name").textContent = state.name;
  getElement("totals").replaceChildren(...LABELS.filter((label) => state.beat_counts[label]).map((label) =>
    createElement("span", { title: LABEL_NAMES[label] }, createBadge(label), ` ${formatNumber(state.beat_counts[label])} `)));
  getElement("recording-facts").textContent = `${formatDuration(state.end_s - state.start_s)}, ${Number(state.fs.toFixed(2))} Hz`;
  Object.assign(getElement("given-rate"), {
    hidden: !state.given_fs,
    textContent: `read at the ${state.given_fs} Hz given: change`,
    href: `${formatReviewRoute(key)}/rate`,
  });
  getElement("notes").replaceChildren(...state.notes.map((note) => createElement("li", {}, note)));
  getElement("export-files").replaceChildren(...state.export_files.map(({ name, download_name: downloadName }) => {
    const onclick = handleAction(() => downloadFile(`${path}/files/${encodeURIComponent(name)}`, downloadName));
    return createElement("button", { onclick }, name.endsWith(".ect") ? "WFDB annotations" : name);
  }));
}

/** `neighbors` has the `previous` and the `next` worklist row, where there is one. */
export function renderNeighborLinks(neighbors) {
  for (const side of ["previous", "next"]) {
    const link = getElement(`${side}-recording`);
    if (neighbors[side]) link.href = formatReviewRoute(neighbors[side].key);
    else link.removeAttribute("href");
  }
}

export function renderLeadChoice() {
  getElement("leads").replaceChildren(...session.store.state.leads.map((name, lead) => {
    const onchange = ({ target }) => {
      const otherLeads = session.leads.filter((other) => other !== lead);
      target.checked ||= !otherLeads.length; // at least one lead stays
      session.leads = target.checked ? [...otherLeads, lead] : otherLeads;
      session.requestRender();
    };
    const checkbox = createElement("input", { type: "checkbox", checked: session.leads.includes(lead), onchange });
    return createElement("label", {}, checkbox, ` ${name}`);
  }));
}

export function renderEdits() {
  const { store } = session;
  getElement("edits").replaceChildren(...store.state.edits.toReversed().map(({ id, text, time_s: timeS }) =>
    createElement("li", {},
      timeS === null ? text : createElement("button", { className: "link", onclick: () => session.showTime(timeS) }, `${text}, ${session.formatTime(timeS)}`),
      createElement("button", { className: "link", ariaLabel: `Undo: ${text}`, onclick: handleSingleClick(() => store.undoEdit(id)) }, "Undo"))));
  getElement("undo").disabled = !store.undoableId;
  getElement("redo").disabled = !store.redoableId;
}

export function renderSelectedBeat() {
  const { store: { beats, state }, viewport: { selectedRow: row } } = session;
  for (const button of [...getElement("relabel").querySelectorAll("button"), getElement("delete")]) button.disabled = row < 0;
  if (row < 0) return getElement("beat").replaceChildren("Click a beat, or step to one.");
  const label = LABELS[beats.label[row]], time = session.formatTime(beats.sample[row] / state.fs);
  getElement("beat").replaceChildren(createBadge(label), ` ${LABEL_NAMES[label]} at ${time}, ${(100 * beats.certainty[row]).toFixed(0)}% certain`);
}
