// The findings, each linked to its strip or its leads.

import { createElement, getElement } from "../common/dom.js";
import { LABELS } from "../common/labels.js";
import { handleSingleClick } from "../common/messages.js";
import { formatReviewRoute } from "../common/routes.js";
import { showEventAmongKind } from "./events.js";
import { session } from "./session.js";

export function renderFindings() {
  getElement("statements").replaceChildren(...session.store.state.statements.map(createStatement));
}

function createStatement(statement) {
  const { kind, code, parts, color } = statement;
  const children = parts.map(({ text, time_s: timeS }) => {
    if (timeS !== null) return createLink(text, "", timeS, () => showStrip(kind, timeS));
    const showEvidence = chooseEvidence(statement);
    return showEvidence ? createLink(text, "sentence", statement.time_s, showEvidence) : text;
  });
  // Only the first link of a sentence, and each time in it, is a tab stop.
  for (const link of children.slice(1)) if (link.className === "sentence") link.tabIndex = -1;
  if (code) {
    const onclick = handleSingleClick(() => session.store.addEdit({ action: "reject_diagnosis", value: code }));
    children.push(createElement("button", { className: "link", ariaLabel: `Reject diagnosis ${code}`, onclick }, "Reject"));
  }
  return createElement("li", { style: color ? `--marker: ${color}` : "" }, ...children);
}

function createLink(text, className, timeS, showEvidence) {
  const parameters = timeS === null ? null : { t: Math.max(timeS - 1, 0).toFixed(2), tab: "trace" };
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    showEvidence();
  };
  return createElement("a", { className, href: formatReviewRoute(session.store.key, parameters), onclick }, text);
}

/** Return a function that shows what `statement` is based on, or null if nothing does. */
function chooseEvidence({ kind, time_s: timeS, code, leads, label }) {
  if (session.store.state.has_sheet && (code || leads.length)) {
    return () => {
      session.highlightedLeads = leads;
      session.selectTab("sheet");
    };
  }
  if (timeS !== null) return () => showStrip(kind, timeS);
  if (label) {
    return () => {
      session.viewport.selectNextBeat(1, (row) => LABELS[session.store.beats.label[row]] === label);
      session.selectTab("trace");
    };
  }
  return session.store.state.events.some((event) => event.kind === kind) ? () => showStrip(kind, 0) : null;
}

/** Show the event of `kind` that starts nearest to `timeS`; without one, show that time. */
function showStrip(kind, timeS) {
  const getDistanceS = (event) => Math.abs(event.start_s - timeS);
  const [nearest] = session.store.state.events.filter((event) => event.kind === kind)
    .sort((first, second) => getDistanceS(first) - getDistanceS(second));
  if (nearest) showEventAmongKind(nearest);
  else session.showTime(timeS);
}
