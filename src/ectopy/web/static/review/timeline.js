// Plots whose x axis is the whole recording.

import { getColor } from "../common/canvas.js";
import { session } from "./session.js";

export const AXIS_WIDTH_PX = 66, AXIS_HEIGHT_PX = 14;
const MIN_TICK_SPACING_PX = 105, MIN_TICK_MARGIN_PX = 50;
const TICK_STEPS_S = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400, 21600, 43200, 86400, 604800];

/** Return a function from a time in seconds to its x in a plot of `width` pixels. */
export function createTimeScale(width) {
  const { start_s: startS, end_s: endS } = session.store.state;
  return (timeS) => AXIS_WIDTH_PX + ((timeS - startS) / (endS - startS)) * (width - AXIS_WIDTH_PX);
}

/** Return the time under a pointer event on a plot. */
export function locateTime({ offsetX, target }) {
  const { start_s: startS, end_s: endS } = session.store.state;
  return startS + ((offsetX - AXIS_WIDTH_PX) / (target.clientWidth - AXIS_WIDTH_PX)) * (endS - startS);
}

/** Draw a horizontal rule at `y`, with `label` on the y axis. */
export function drawRule(context, width, y, label) {
  context.fillStyle = getColor("rule");
  context.fillRect(AXIS_WIDTH_PX, Math.round(y), width, 1);
  context.fillStyle = getColor("muted");
  context.textAlign = "right";
  context.fillText(label, AXIS_WIDTH_PX - 5, y + 4, AXIS_WIDTH_PX - 5);
}

/** Draw ticks at round clock times along the bottom. */
export function drawTimeAxis(context, width, height) {
  const { start_s: startS, start_clock_s: startClockS } = session.store.state, convertTimeToX = createTimeScale(width);
  const stepS = TICK_STEPS_S.find((step) => convertTimeToX(startS + step) - AXIS_WIDTH_PX > MIN_TICK_SPACING_PX) ?? TICK_STEPS_S.at(-1);
  const clockS = startClockS ?? 0;
  context.textAlign = "left";
  context.fillStyle = getColor("muted");
  for (let timeS = Math.ceil((startS + clockS) / stepS) * stepS - clockS; convertTimeToX(timeS) < width - MIN_TICK_MARGIN_PX; timeS += stepS) {
    context.fillRect(Math.round(convertTimeToX(timeS)), height - AXIS_HEIGHT_PX + 1, 1, AXIS_HEIGHT_PX - 3);
    context.fillText(session.formatTime(timeS), convertTimeToX(timeS) + 3, height - 2);
  }
}

/** Stroke a line through `values`, broken at non-finite ones. An isolated value becomes a dot. */
export function drawSeries(context, values, getX, convertValueToY) {
  context.lineCap = "round";
  context.beginPath();
  values.forEach((value, index) => {
    if (!Number.isFinite(value)) return;
    const x = getX(index), y = convertValueToY(value);
    if (!Number.isFinite(values[index - 1])) context.moveTo(x - 1, y);
    context.lineTo(x, y);
  });
  context.stroke();
}
