// The trends tab: intervals and ST levels by minute.

import { resetCanvas } from "../common/canvas.js";
import { createElement, getElement } from "../common/dom.js";
import { session } from "./session.js";
import { AXIS_HEIGHT_PX, createTimeScale, drawRule, drawSeries, drawTimeAxis, locateTime } from "./timeline.js";

const SERIES_COLORS = ["#1a2027", "#0b5cad", "#b06a00", "#1b8a4a", "#b3261e", "#5f3d99"];
const MARGIN_PX = 8, MAX_STEP_COUNT = 4;

export function drawTrends() {
  const trends = session.getCachedResource("trends", session.store.state.revision), container = getElement("trends");
  if (!trends) return container.replaceChildren();
  if (!trends.plots.length) return container.replaceChildren(createElement("p", {}, "No interval was measured in this recording."));
  container.replaceChildren(createElement("small", {}, "One value a minute, from its median beat. Click a plot to see the trace there."));
  for (const plot of trends.plots) {
    const legend = plot.series.map(({ name }, index) =>
      createElement("small", { style: `color: ${SERIES_COLORS[index % SERIES_COLORS.length]}` }, `━ ${name}`));
    const canvas = createElement("canvas", { role: "img", ariaLabel: plot.title, onclick: (event) => session.showTime(locateTime(event)) });
    container.append(createElement("h2", {}, plot.title, ...legend), canvas);
    drawPlot(canvas, plot, trends.times_s);
  }
}

/** The y axis spans at least three times `minStep`, so that measurement noise is not magnified. */
function drawPlot(canvas, { series, unit, min_step: minStep }, timesS) {
  const { context, width, height } = resetCanvas(canvas), convertTimeToX = createTimeScale(width);
  const values = series.flatMap((line) => line.values).filter(Number.isFinite).sort((a, b) => a - b);
  const step = minStep * Math.max(Math.ceil((values.at(-1) - values[0]) / minStep / MAX_STEP_COUNT), 1);
  const bounds = [Math.ceil(values[0] / step) - 1, Math.floor(values.at(-1) / step) + 1];
  const padding = bounds[1] - bounds[0] < MAX_STEP_COUNT - 1 ? 1 : 0;
  const lowest = bounds[0] - padding, highest = bounds[1] + padding;
  const convertValueToY = (value) =>
    MARGIN_PX + ((highest - value / step) / (highest - lowest)) * (height - AXIS_HEIGHT_PX - 2 * MARGIN_PX);
  for (let level = lowest; level <= highest; level++) {
    drawRule(context, width, convertValueToY(level * step), `${Number((level * step).toFixed(2))} ${unit}`);
  }
  drawTimeAxis(context, width, height);
  context.lineWidth = 1.5;
  series.forEach((line, index) => {
    context.strokeStyle = SERIES_COLORS[index % SERIES_COLORS.length];
    drawSeries(context, line.values, (row) => convertTimeToX(timesS[row]), convertValueToY);
  });
}
