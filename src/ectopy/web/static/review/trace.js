// Draw the trace: the ECG on its grid, with its annotations.

import { drawBoxedText, resetCanvas } from "../common/canvas.js";
import { getElement } from "../common/dom.js";
import { clampValue } from "../common/numbers.js";
import { drawBeatLabels, drawEventLabels, drawWaveBoundaries, shadeEvents } from "./annotations.js";
import { session } from "./session.js";
import { drawLead, getChosenGain, getSignalTile, layOutLeads, listTiles } from "./signal.js";
import { drawToolOverlay } from "./tools.js";
import { DEFAULT_DURATION_S } from "./viewport.js";

const TOP_PX = 24, BOTTOM_PX = 30;
const MM_PER_S = 25, STANDARD_GAIN = 10, LARGE_SQUARE_MM = 5;
const MIN_PX_PER_MM = 2.5, MAX_PX_PER_MM = 6, MIN_GRID_SPACING_PX = 3.5;
/** Automatic gain is halved until the leads need at most this multiple of the available height. */
const MAX_OVERFLOW = 1.3;
const GRID_COLORS = [[1, "#fbeaea"], [LARGE_SQUARE_MM, "#f0bfbf"]];

const canvas = getElement("trace");

/** Return the mapping between the trace's pixels and its times and amplitudes. */
function computeGeometry(width, height) {
  const { viewport: { startS, durationS }, leads } = session;
  const { baselines, maxPxPerMv } = layOutLeads(leads, height - TOP_PX - BOTTOM_PX);
  // The squares are square at the default zoom. Zooming changes only the paper speed.
  const pxPerMm = clampValue(width / DEFAULT_DURATION_S / MM_PER_S, MIN_PX_PER_MM, MAX_PX_PER_MM);
  const halvingCount = Math.ceil(Math.log2((STANDARD_GAIN * pxPerMm) / (MAX_OVERFLOW * maxPxPerMv)));
  const gain = getChosenGain() ?? STANDARD_GAIN / 2 ** Math.max(halvingCount, 0);
  return {
    width, height, gain, pxPerMm,
    top: TOP_PX,
    bottom: height - BOTTOM_PX,
    pxPerMv: gain * pxPerMm,
    baselines: baselines.map((y) => TOP_PX + y),
    convertTimeToX: (timeS) => ((timeS - startS) / durationS) * width,
  };
}

export function drawTrace() {
  const { store: { state }, viewport, leads } = session, { startS, endS, durationS } = viewport;
  canvas.style.setProperty("--lead-count", leads.length);
  const { context, width, height } = resetCanvas(canvas);
  const geometry = computeGeometry(width, height);
  const events = state.events.filter((event) => viewport.isEventVisible(event));

  drawGrid(context, geometry);
  shadeEvents(context, geometry, events);
  const waveBeatCount = getElement("show-waves").checked ? drawWaveBoundaries(context, geometry) : 0;
  const isComplete = geometry.baselines
    .map((baseline, lane) => drawLead(context, { ...geometry, leads, lane, startS, endS, baseline }))
    .every(Boolean);
  drawBeatLabels(context, geometry);
  const eventLabels = drawEventLabels(context, geometry, events);
  leads.forEach((lead, lane) => drawBoxedText(context, state.leads[lead], 4, geometry.baselines[lane] - 14));
  drawToolOverlay(context, geometry);

  const scale = state.calibrated
    ? `${geometry.gain} mm/mV; a large square is 0.2 s by ${LARGE_SQUARE_MM / geometry.gain} mV`
    : "amplitude uncalibrated";
  getElement("position").textContent = `${session.formatTime(startS)}, ${durationS.toFixed(0)} s in view; ${scale}`;
  canvas.ariaLabel = [
    `ECG, leads ${leads.map((lead) => state.leads[lead]).join(", ")}`,
    ...eventLabels,
    ...(waveBeatCount ? [`wave boundaries of ${waveBeatCount} beats`] : []),
  ].join("; ");
  canvas.dataset.drawnStartS = isComplete ? startS : "";
  // Prefetch the neighboring tiles.
  if (isComplete) for (const index of listTiles(startS - state.tile_s, endS + state.tile_s)) getSignalTile(index, leads);
}

function drawGrid(context, { width, height, top, pxPerMm, convertTimeToX }) {
  const { startS, durationS } = session.viewport;
  for (const [stepMm, color] of GRID_COLORS) {
    const stepS = stepMm / MM_PER_S;
    if ((stepS / durationS) * width < MIN_GRID_SPACING_PX) continue;
    context.fillStyle = color;
    for (let line = Math.ceil(startS / stepS); convertTimeToX(line * stepS) < width; line++) {
      context.fillRect(Math.round(convertTimeToX(line * stepS)), top, 1, height);
    }
    for (let y = top; y < height; y += stepMm * pxPerMm) context.fillRect(0, Math.round(y), width, 1);
  }
}
