// The whole recording's heart rate and event lanes, and the position of the view in it.

import { getColor, resetCanvas } from "../common/canvas.js";
import { createElement, getElement } from "../common/dom.js";
import { LABELS } from "../common/labels.js";
import { clampValue } from "../common/numbers.js";
import { session } from "./session.js";
import { AXIS_HEIGHT_PX, AXIS_WIDTH_PX, createTimeScale, drawRule, drawSeries, drawTimeAxis, locateTime } from "./timeline.js";

const LANE_PX = 11, MIN_RATE_PLOT_PX = 40, MIN_BIN_S = 3, RATE_STEP_BPM = 50, MIN_RULE_SPACING_PX = 12;
/** Beats with these labels are ticked in the lane of the same name. */
const TICKED_LABELS = ["V", "S"];

const canvas = getElement("overview");
/** A copy of the canvas without the position marker, and the state that it shows. */
let background = null;

/** Draw the overview, with a marker from `startS` to `endS`. */
export function drawOverview(startS, endS) {
  const { context, width, height } = resetCanvas(canvas), { state } = session.store;
  if (background?.state === state && background.image.width === canvas.width) {
    context.drawImage(background.image, 0, 0, width, height);
  } else {
    const lanes = listLanes(), plotHeight = height - AXIS_HEIGHT_PX;
    const laneHeight = Math.min(LANE_PX, (plotHeight - MIN_RATE_PLOT_PX) / lanes.length);
    const rateHeight = plotHeight - lanes.length * laneHeight;
    drawHeartRate(context, width, rateHeight - 4);
    lanes.forEach((lane, index) => drawLane(context, width, lane, rateHeight + (index + 0.5) * laneHeight));
    drawTimeAxis(context, width, height);
    canvas.ariaLabel = ["Heart rate", ...lanes].join(", ");
    background = { state, image: createElement("canvas", { width: canvas.width, height: canvas.height }) };
    background.image.getContext("2d").drawImage(canvas, 0, 0);
  }
  const convertTimeToX = createTimeScale(width), left = Math.max(convertTimeToX(startS), AXIS_WIDTH_PX);
  context.fillStyle = "#ffb30060";
  context.fillRect(left - 1, 0, Math.max(convertTimeToX(endS) - left + 1, 3), height - AXIS_HEIGHT_PX);
}

/** Return the names of the lanes that have an event or a beat, the most important first. */
function listLanes() {
  const { events, event_specs: specs, beat_counts: counts } = session.store.state;
  const used = new Set([...events.map(({ kind }) => specs[kind].lane), ...TICKED_LABELS.filter((label) => counts[label])]);
  return [...new Set(Object.values(specs).map(({ lane }) => lane))].filter((lane) => used.has(lane));
}

/** Return the mean rate in each of `binCount` equal bins; NaN where a bin has no interval. */
function computeRatesBpm(binCount) {
  const { beats, state } = session.store;
  const totalsMs = new Float64Array(binCount), counts = new Float64Array(binCount);
  const binsPerS = binCount / (state.end_s - state.start_s);
  for (let row = 0; row < beats.count; row++) {
    if (Number.isNaN(beats.rrMs[row])) continue;
    const bin = Math.min(Math.floor((beats.sample[row] / state.fs - state.start_s) * binsPerS), binCount - 1);
    totalsMs[bin] += beats.rrMs[row];
    counts[bin]++;
  }
  return totalsMs.map((totalMs, bin) => (60000 * counts[bin]) / totalMs);
}

function drawHeartRate(context, width, height) {
  const { start_s: startS, end_s: endS } = session.store.state, plotWidth = width - AXIS_WIDTH_PX;
  const binCount = clampValue(Math.floor((endS - startS) / MIN_BIN_S), 1, plotWidth), ratesBpm = computeRatesBpm(binCount);
  const maxBpm = Math.ceil(Math.max(2 * RATE_STEP_BPM, ...ratesBpm.filter(Number.isFinite)) / RATE_STEP_BPM) * RATE_STEP_BPM;
  const convertRateToY = (bpm) => height - ((height - 6) * bpm) / maxBpm;
  const stepBpm = RATE_STEP_BPM * Math.ceil(MIN_RULE_SPACING_PX / (height - convertRateToY(RATE_STEP_BPM)));
  for (let bpm = stepBpm; bpm <= maxBpm; bpm += stepBpm) drawRule(context, width, convertRateToY(bpm), `${bpm} bpm`);
  drawSeries(context, ratesBpm, (bin) => AXIS_WIDTH_PX + ((bin + 0.5) / binCount) * plotWidth, convertRateToY);
}

function drawLane(context, width, lane, y) {
  const { beats, state } = session.store, convertTimeToX = createTimeScale(width);
  drawRule(context, width, y, lane);
  if (TICKED_LABELS.includes(lane)) {
    const code = LABELS.indexOf(lane), columns = new Set();
    for (let row = 0; row < beats.count; row++) {
      if (beats.label[row] === code) columns.add(Math.round(convertTimeToX(beats.sample[row] / state.fs)));
    }
    context.fillStyle = getColor(lane);
    for (const x of columns) context.fillRect(x, y - 1, 1, 3);
  }
  for (const event of state.events) {
    const spec = state.event_specs[event.kind];
    if (spec.lane !== lane) continue;
    const left = convertTimeToX(event.start_s);
    context.fillStyle = spec.color;
    context.fillRect(left, y - 4, Math.max(convertTimeToX(event.end_s) - left, 1.5), 8);
  }
}

canvas.onpointerdown = canvas.onpointermove = (event) => {
  if (event.buttons === 1) session.viewport.centerTime(locateTime(event));
};
