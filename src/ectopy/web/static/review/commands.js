// The review's commands. Each has a key; a button with `data-key` runs the same command.

import { createElement, getElement } from "../common/dom.js";
import { LABEL_NAMES, LABELS } from "../common/labels.js";
import { handleAction } from "../common/messages.js";
import { getDisclosurePage } from "./disclosure.js";
import { rejectSelectedEvent, showNextEvent } from "./events.js";
import { session } from "./session.js";
import { selectTool } from "./tools.js";

const ZOOM_FACTOR = 1.5, PAN_FRACTION = 0.9;

/** For each session, the samples of the uncertain beats shown so far. */
const visitedSamples = new WeakMap();

function selectNextLabel(label, direction) {
  const code = LABELS.indexOf(label), { viewport, store } = session;
  if (!viewport.selectNextBeat(direction, (row) => store.beats.label[row] === code)) throw new Error(`There is no ${label} beat.`);
}

/** Select the least certain beat not yet shown, or step back through those shown. */
function selectUncertainBeat(direction) {
  const { sample, certainty, count } = session.store.beats;
  if (!visitedSamples.has(session)) visitedSamples.set(session, []);
  const visited = visitedSamples.get(session);
  if (direction > 0) {
    const excluded = new Set(visited);
    let minRow = -1;
    for (let row = 0; row < count; row++) {
      if ((minRow < 0 || certainty[row] < certainty[minRow]) && !excluded.has(sample[row])) minRow = row;
    }
    if (minRow >= 0) visited.push(sample[minRow]);
  } else if (visited.length > 1) visited.pop();
  session.viewport.selectRow(sample.indexOf(visited.at(-1)));
}

/** Edit the selected beat. One that is out of view is only scrolled into it. */
function editSelectedBeat(edit) {
  const { viewport, store } = session;
  if (viewport.selectedRow < 0) return null;
  if (!viewport.isSelectedSampleVisible) return viewport.selectRow(viewport.selectedRow);
  return store.addEdit({ ...edit, samples: [viewport.selectedSample] });
}

function panView(direction) {
  const { viewport } = session;
  const stepS = session.tab === "disclosure" ? getDisclosurePage().durationS : PAN_FRACTION * viewport.durationS;
  viewport.setRange(viewport.startS + direction * stepS);
}

// Each command receives -1 if Shift is held, and otherwise 1.
const GENERAL_COMMANDS = {
  "ctrl+z": (direction) => (direction > 0 ? session.store.undoEdit() : session.store.redoEdit()),
  "ctrl+y": () => session.store.redoEdit(),
  e: showNextEvent,
  r: rejectSelectedEvent,
  k: () => getElement("kind").focus(),
  l: () => getElement("events").focus(),
};
const PAN_COMMANDS = { pageup: () => panView(-1), pagedown: () => panView(1) };
const TAB_COMMANDS = {
  disclosure: PAN_COMMANDS,
  trace: {
    ...PAN_COMMANDS,
    arrowleft: () => session.viewport.selectNextBeat(-1),
    arrowright: () => session.viewport.selectNextBeat(1),
    "+": () => session.viewport.scaleDuration(1 / ZOOM_FACTOR),
    "=": () => session.viewport.scaleDuration(1 / ZOOM_FACTOR),
    "-": () => session.viewport.scaleDuration(ZOOM_FACTOR),
    v: (direction) => selectNextLabel("V", direction),
    s: (direction) => selectNextLabel("S", direction),
    u: selectUncertainBeat,
    c: () => selectTool("calipers"),
    w: () => getElement("show-waves").click(),
    escape: () => selectTool("select"),
    delete: () => editSelectedBeat({ action: "delete" }),
    ...Object.fromEntries(LABELS.map((value, index) => [index + 1, () => editSelectedBeat({ action: "relabel", value })])),
  },
};

/** Run the command of `key` in the current tab, if there is one. */
function runCommand(key, event) {
  const command = GENERAL_COMMANDS[key] ?? TAB_COMMANDS[session.tab]?.[key];
  if (!command) return;
  event.preventDefault();
  handleAction(command)(event.shiftKey ? -1 : 1);
}

addEventListener("keydown", (event) => {
  if (!session || event.altKey || getElement("review").hidden || document.querySelector("dialog[open], :popover-open")) return;
  runCommand((event.ctrlKey || event.metaKey ? "ctrl+" : "") + event.key.toLowerCase(), event);
});

LABELS.forEach((label, index) => {
  const button = createElement("button", { title: `${LABEL_NAMES[label]} (${index + 1})` }, label);
  button.dataset.key = index + 1;
  getElement("relabel").append(button);
});
for (const button of document.querySelectorAll("[data-key]")) button.onclick = (event) => runCommand(button.dataset.key, event);
