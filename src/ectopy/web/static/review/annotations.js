// Draw beat labels, event labels and wave boundaries on the trace.

import { drawBoxedText, FONT, getColor } from "../common/canvas.js";
import { formatDuration } from "../common/format.js";
import { LABELS } from "../common/labels.js";
import { clampValue, searchSorted } from "../common/numbers.js";
import { session } from "./session.js";
import { listTiles } from "./signal.js";

const LABEL_BASELINE_PX = 15, EVENT_ROW_PX = 17, MAX_EVENT_ROWS = 4;
const MIN_RR_LABEL_PX = 44, MAX_NORMAL_LABEL_VIEW_S = 60, MAX_WAVE_VIEW_S = 30;
export const UNREADABLE_SHADE = "#56616d38";
export const SELECTION_SHADE = "#ffc40038";

/** Each segment lies between two boundaries of a beat; see `describe_waves` in wave_payloads.py. */
const WAVE_SEGMENTS = [
  { name: "P", from: "p_onset_s", to: "p_offset_s", color: "#1b8a4a" },
  { name: "QRS", from: "qrs_onset_s", to: "qrs_offset_s", color: "#0b5cad" },
  { name: "ST-T", from: "qrs_offset_s", to: "t_offset_s", color: "#b06a00" },
];

/** Shade unreadable signal and the selected beat. */
export function shadeEvents(context, { convertTimeToX, height }, events) {
  const { viewport, store } = session;
  context.fillStyle = UNREADABLE_SHADE;
  for (const { start_s: startS, end_s: endS } of events.filter(({ kind }) => kind === "unreadable")) {
    context.fillRect(convertTimeToX(startS), 0, convertTimeToX(endS) - convertTimeToX(startS), height);
  }
  context.fillStyle = SELECTION_SHADE;
  if (viewport.selectedRow >= 0) context.fillRect(convertTimeToX(viewport.selectedSample / store.state.fs) - 12, 0, 24, height);
}

/** Draw each beat's letter (N plain, S in a circle, others in a square) and RR interval in ms. */
export function drawBeatLabels(context, { convertTimeToX }) {
  const { store: { beats, state: { fs } }, viewport: { startS, endS, durationS } } = session;
  context.textAlign = "center";
  for (let row = searchSorted(beats.sample, startS * fs); beats.sample[row] <= endS * fs; row++) {
    const timeS = beats.sample[row] / fs, x = convertTimeToX(timeS), label = LABELS[beats.label[row]];
    const previousX = convertTimeToX(timeS - beats.rrMs[row] / 1000);
    context.fillStyle = getColor(label);
    if (x - previousX > MIN_RR_LABEL_PX) context.fillText(beats.rrMs[row].toFixed(0), (x + previousX) / 2, LABEL_BASELINE_PX);
    if (label !== "N") {
      context.beginPath();
      context.roundRect(x - 8, 3, 16, 16, label === "S" ? 8 : 0);
      context.fill();
    }
    context.fillStyle = label === "N" ? getColor("ink") : "#fff";
    if (label !== "N" || durationS <= MAX_NORMAL_LABEL_VIEW_S) context.fillText(label, x, LABEL_BASELINE_PX);
  }
}

export function describeEvent(event) {
  const parts = [session.store.state.event_specs[event.kind].name, formatDuration(event.end_s - event.start_s)];
  return [...parts, ...(event.rate_bpm ? [`${event.rate_bpm.toFixed(0)} bpm`] : [])].join(", ");
}

/**
 * Draw a bar and a name for each event, in rows from the bottom. The selected event is placed first,
 * and then the most important kinds, so these are never left out. Return the labels drawn.
 */
export function drawEventLabels(context, { convertTimeToX, width, height }, events) {
  const specs = session.store.state.event_specs, kinds = Object.keys(specs), { selectedEvent } = session.viewport;
  const getPriority = (event) => (event === selectedEvent ? -1 : kinds.indexOf(event.kind));
  const occupiedRows = Array.from({ length: MAX_EVENT_ROWS }, () => []), labels = [];
  for (const event of events.toSorted((first, second) => getPriority(first) - getPriority(second))) {
    const isSelected = event === selectedEvent, { name, color } = specs[event.kind];
    const text = isSelected ? describeEvent(event) : name;
    context.font = isSelected ? `bold ${FONT}` : FONT;
    const left = Math.max(convertTimeToX(event.start_s), 0), right = Math.min(convertTimeToX(event.end_s), width);
    const textWidth = context.measureText(text).width + 6, textX = clampValue(left, 0, width - textWidth);
    const extent = [textX, Math.max(right, textX + textWidth)];
    const row = occupiedRows.findIndex((extents) => extents.every(([from, to]) => to < extent[0] || from > extent[1]));
    if (row < 0) continue;
    occupiedRows[row].push(extent);
    const y = height - (row + 1) * EVENT_ROW_PX - 1;
    drawBoxedText(context, text, textX + 2, y + 13, color);
    context.fillRect(left, y, right - left, isSelected ? 3 : 2);
    labels.push(text);
  }
  context.font = FONT;
  return labels;
}

/** Draw the P wave, QRS and ST-T segment of each beat in view. Return the number of beats. */
export function drawWaveBoundaries(context, { convertTimeToX, top, bottom }) {
  const { store, viewport: { startS, endS, durationS } } = session;
  if (durationS > MAX_WAVE_VIEW_S) return 0;
  const beats = listTiles(startS - 1, endS + 1)
    .flatMap((index) => session.getCachedResource(`waves/${index}`, store.state.revision) ?? []);
  const drawnBeats = new Set();
  context.textAlign = "center";
  for (const beat of beats) {
    for (const { name, from, to, color } of WAVE_SEGMENTS) {
      if (beat[from] === null || beat[to] === null || beat[to] < startS || beat[from] > endS) continue;
      const left = Math.round(convertTimeToX(beat[from])), right = Math.round(convertTimeToX(beat[to]));
      context.fillStyle = `${color}1c`;
      context.fillRect(left, top, right - left, bottom - top);
      context.fillStyle = color;
      context.fillRect(left, top, right - left, 3);
      if (context.measureText(name).width <= right - left + 2) context.fillText(name, (left + right) / 2, top + 14);
      drawnBeats.add(beat);
    }
  }
  return drawnBeats.size;
}
