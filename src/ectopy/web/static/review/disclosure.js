// Full disclosure: every second of one lead, in pages of rows.

import { getColor, resetCanvas } from "../common/canvas.js";
import { getElement } from "../common/dom.js";
import { LABELS } from "../common/labels.js";
import { searchSorted } from "../common/numbers.js";
import { UNREADABLE_SHADE } from "./annotations.js";
import { session } from "./session.js";
import { drawLead, getChosenGain, layOutLeads } from "./signal.js";
import { AXIS_WIDTH_PX } from "./timeline.js";

const ROW_COUNT = 10, STANDARD_GAIN = 10, BEAT_HALF_WIDTH_S = 0.15;

const canvas = getElement("disclosure");

/** Return the page that contains the center of the view. */
export function getDisclosurePage() {
  const rowS = Number(getElement("row-duration").value), durationS = ROW_COUNT * rowS;
  const firstS = Math.floor(session.store.state.start_s / rowS) * rowS;
  const startS = firstS + Math.floor((session.viewport.centerS - firstS) / durationS) * durationS;
  return { startS, endS: startS + durationS, durationS, rowS };
}

export function drawDisclosure() {
  const { context, width, height } = resetCanvas(canvas), { state } = session.store;
  const page = getDisclosurePage(), leads = session.leads.slice(0, 1), rowHeight = height / ROW_COUNT;
  const { baselines: [baseline], maxPxPerMv } = layOutLeads(leads, rowHeight);
  const pxPerMv = (maxPxPerMv * (getChosenGain() ?? STANDARD_GAIN)) / STANDARD_GAIN;
  let isComplete = true;
  for (let row = 0; row < ROW_COUNT && page.startS + row * page.rowS < state.end_s; row++) {
    const startS = page.startS + row * page.rowS, endS = startS + page.rowS, top = row * rowHeight;
    const convertTimeToX = (timeS) => AXIS_WIDTH_PX + ((timeS - startS) / page.rowS) * (width - AXIS_WIDTH_PX);
    const fillSpan = (fromS, toS, color, y = top, spanHeight = rowHeight) => {
      if (toS <= startS || fromS >= endS) return;
      const left = convertTimeToX(Math.max(fromS, startS));
      context.fillStyle = color;
      context.fillRect(left, y, convertTimeToX(toS) - left, spanHeight);
    };
    fillSpan(session.viewport.startS, session.viewport.endS, "#ffc40028");
    shadeEctopicBeats(startS, endS, fillSpan);
    for (const event of state.events) {
      if (event.kind === "unreadable") fillSpan(event.start_s, event.end_s, UNREADABLE_SHADE);
      else fillSpan(event.start_s, event.end_s, state.event_specs[event.kind].color, top + rowHeight - 3, 2);
    }
    context.lineWidth = 0.8;
    isComplete = drawLead(context, { leads, lane: 0, startS, endS, convertTimeToX, baseline: top + baseline, pxPerMv }) && isComplete;
    context.fillStyle = getColor("muted");
    context.fillText(session.formatTime(startS), 0, top + baseline + 4, AXIS_WIDTH_PX - 5);
  }
  const range = [page.startS, Math.min(page.endS, state.end_s)].map((timeS) => session.formatTime(timeS)).join(" to ");
  getElement("disclosure-position").textContent = `Lead ${state.leads[leads[0]]}, ${range}. Click to see the trace.`;
  canvas.dataset.drawnStartS = isComplete ? page.startS : "";
}

function shadeEctopicBeats(startS, endS, fillSpan) {
  const { beats, state: { fs } } = session.store;
  for (let row = searchSorted(beats.sample, startS * fs); beats.sample[row] < endS * fs; row++) {
    const label = LABELS[beats.label[row]], timeS = beats.sample[row] / fs;
    if (label !== "N") fillSpan(timeS - BEAT_HALF_WIDTH_S, timeS + BEAT_HALF_WIDTH_S, `${getColor(label)}30`);
  }
}

canvas.onclick = ({ offsetX, offsetY }) => {
  const { startS, rowS } = getDisclosurePage(), row = Math.floor((offsetY / canvas.clientHeight) * ROW_COUNT);
  session.showTime(startS + (row + Math.max(offsetX - AXIS_WIDTH_PX, 0) / (canvas.clientWidth - AXIS_WIDTH_PX)) * rowS);
};
