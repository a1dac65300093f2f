// Each beat group as a card of overlaid beats, with buttons that edit all of them.

import { resetCanvas } from "../common/canvas.js";
import { createElement, getElement } from "../common/dom.js";
import { formatNumber } from "../common/format.js";
import { createBadge, LABEL_NAMES, LABELS } from "../common/labels.js";
import { handleSingleClick } from "../common/messages.js";
import { session } from "./session.js";
import { layOutLeads } from "./signal.js";

const LABEL_ORDER = "VSFQN", MAX_LEAD_COUNT = 2, MIN_OPACITY = 0.25;

/** The cards by `version`, so that an edit reloads and redraws only the groups that it changed. */
let cards = new Map();

export function renderGroups() {
  const { state, beats, analysisId, key } = session.store;
  const groups = state.groups.toSorted((first, second) =>
    LABEL_ORDER.indexOf(first.label) - LABEL_ORDER.indexOf(second.label) || second.beats - first.beats);
  cards = new Map(groups.map(({ group, beats: beatCount }) => {
    const version = [key, analysisId, group, beatCount, beats.sample[beats.group.indexOf(group)]].join();
    const onclick = () => session.viewport.selectNextBeat(1, (row) => session.store.beats.group[row] === group);
    return [version, cards.get(version) ?? { group, canvas: createElement("canvas", { onclick }), drawnKey: null }];
  }));
  getElement("groups").replaceChildren(...[...cards.values()].map(({ canvas }, index) => createCard(groups[index], canvas)));
}

function createCard({ group, label, beats, median_rr_ms: medianRrMs }, canvas) {
  const createButton = (text, title, edit) => createElement("button", {
    title, ariaLabel: title, onclick: handleSingleClick(() => session.store.addEdit({ ...edit, group })),
  }, text);
  return createElement("figure", {},
    createElement("figcaption", {}, createBadge(label), ` ${formatNumber(beats)}`,
      createElement("small", {}, medianRrMs ? ` RR ${medianRrMs.toFixed(0)} ms` : "")),
    canvas,
    createElement("div", {},
      ...LABELS.filter((other) => other !== label).map((value) =>
        createButton(value, `Relabel all as ${LABEL_NAMES[value]}`, { action: "relabel", value })),
      createButton("×", "Delete all", { action: "delete" })));
}

/** Draw the cards whose beats have arrived, or whose size or leads have changed. */
export function drawGroups() {
  const leads = session.leads.slice(0, MAX_LEAD_COUNT), query = leads.map((lead) => `leads=${lead}`).join("&");
  const drawnKey = `${query} ${getElement("groups").clientWidth}`;
  for (const [version, card] of cards) {
    const values = card.drawnKey !== drawnKey && session.getCachedResource(`groups/${card.group}?${query}`, version);
    if (!values) continue;
    drawOverlaidBeats(card.canvas, values, leads);
    card.drawnKey = drawnKey;
  }
}

/** `values` is (beats, points, leads) in mV. Every card has the same scale. */
function drawOverlaidBeats(canvas, values, leads) {
  const { context, width, height } = resetCanvas(canvas), { baselines, maxPxPerMv } = layOutLeads(leads, height);
  const pointCount = session.store.state.beat_window_length, beatCount = values.length / leads.length / pointCount;
  context.globalAlpha = Math.max(MIN_OPACITY, 1 / Math.sqrt(beatCount));
  for (let beat = 0; beat < beatCount; beat++) {
    context.beginPath();
    baselines.forEach((baseline, lane) => {
      for (let point = 0; point < pointCount; point++) {
        const mv = values[(beat * pointCount + point) * leads.length + lane];
        context[point ? "lineTo" : "moveTo"]((point / (pointCount - 1)) * width, baseline - mv * maxPxPerMv);
      }
    });
    context.stroke();
  }
}
