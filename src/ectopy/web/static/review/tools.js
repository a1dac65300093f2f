// The pointer on the trace: select and pan, calipers, add a beat, and mark a span.

import { drawBoxedText, getColor } from "../common/canvas.js";
import { getElement, setOptions } from "../common/dom.js";
import { handleAction } from "../common/messages.js";
import { searchSorted } from "../common/numbers.js";
import { session } from "./session.js";

const PICK_RADIUS_PX = 24, DRAG_THRESHOLD_PX = 5, MIN_MARCH_PX = 20, WHEEL_PX_PER_E_FOLD = 500;
const SPAN_HINT = "Drag across the span, or click its start and then its end.";
const HINTS = {
  select: "",
  calipers: "Drag between two points.",
  add: "Click where the beat is. It is added as N.",
  unreadable: SPAN_HINT,
  mark: SPAN_HINT,
};

const canvas = getElement("trace");
const toolButtons = [...getElement("tools").children];

let tool = "select";
/** The press in progress: its point, and `hasMoved`. */
let press = null;
/** The calipers, or the span being marked: `from` and `to`, each `{ timeS, y }`. */
let span = null;

const isSpanTool = () => tool === "unreadable" || tool === "mark";

export function selectTool(name) {
  tool = canvas.dataset.tool = name;
  press = span = null;
  for (const button of toolButtons) button.ariaPressed = button.dataset.tool === name;
  getElement("marked-kind").hidden = name !== "mark";
  if (name === "mark") getElement("marked-kind").focus();
  session.requestRender();
}

export function resetTools() {
  const { event_specs: specs, markable_kinds: kinds } = session.store.state;
  setOptions(getElement("marked-kind"), [["", "Choose the rhythm…"], ...kinds.map((kind) => [kind, specs[kind].name])]);
  getElement("marked-kind").value = "";
  selectTool("select");
}

/** Draw the calipers or the span being marked, and update the tool's status text. */
export function drawToolOverlay(context, geometry) {
  let status = HINTS[tool];
  if (span && tool === "calipers") status = drawCalipers(context, geometry);
  else if (span) {
    const [left, right] = [span.from, span.to].map(({ timeS }) => geometry.convertTimeToX(timeS));
    context.fillStyle = "#0b5cad30";
    context.fillRect(left, 0, right - left, geometry.height);
    context.fillStyle = getColor("accent");
    context.fillRect(left, 0, 2, geometry.height);
    if (!press?.hasMoved) status = `From ${session.formatTime(span.from.timeS)}: click the end.`;
  }
  if (getElement("tool-status").textContent !== status) getElement("tool-status").textContent = status;
}

/** Draw the calipers, with ticks that repeat their interval across the trace. Return the readout. */
function drawCalipers(context, { convertTimeToX, width, height, top, pxPerMv }) {
  const { from, to } = span, intervalS = Math.abs(to.timeS - from.timeS);
  const [left, right] = [from, to].map(({ timeS }) => convertTimeToX(timeS)).sort((a, b) => a - b);
  const parts = [`${(1000 * intervalS).toFixed(0)} ms`];
  if (intervalS) parts.push(`${(60 / intervalS).toFixed(0)} bpm`);
  if (session.store.state.calibrated) parts.push(`${(Math.abs(to.y - from.y) / pxPerMv).toFixed(2)} mV`);
  context.fillStyle = getColor("accent");
  for (const x of [left, right]) context.fillRect(x - 0.5, top, 1, height);
  for (const { y } of [from, to]) context.fillRect(left, y - 0.5, right - left, 1);
  const stepPx = right - left;
  if (stepPx >= MIN_MARCH_PX) for (let x = left % stepPx; x < width; x += stepPx) context.fillRect(x - 1, from.y - 9, 2, 18);
  const readout = parts.join(", ");
  drawBoxedText(context, readout, Math.min(left + 4, width - context.measureText(readout).width), Math.min(from.y, to.y) - 14, getColor("accent"));
  return readout;
}

function locatePointer({ offsetX: x, offsetY: y }) {
  const { startS, durationS } = session.viewport;
  return { x, y, timeS: startS + (x / canvas.clientWidth) * durationS };
}

function selectNearestBeat(timeS) {
  const { store: { beats: { sample }, state: { fs } }, viewport } = session;
  const target = timeS * fs, nextRow = searchSorted(sample, target);
  const row = sample[nextRow] - target < target - (sample[nextRow - 1] ?? -Infinity) ? nextRow : nextRow - 1;
  const distancePx = (Math.abs(sample[row] - target) / fs / viewport.durationS) * canvas.clientWidth;
  if (distancePx < PICK_RADIUS_PX) viewport.selectRow(row);
}

function submitSpan() {
  const samples = [span.from, span.to].map(({ timeS }) => session.convertToSample(timeS)).sort((a, b) => a - b);
  const value = tool === "mark" ? getElement("marked-kind").value : "";
  span = null;
  session.requestRender();
  if (tool === "mark" && !value) throw new Error("Choose the rhythm under the trace, and then mark its span.");
  return session.store.addEdit({ action: tool, samples, value });
}

async function handleClick(point) {
  if (tool === "select") selectNearestBeat(point.timeS);
  else if (tool === "add") {
    session.viewport.selectedSample = session.convertToSample(point.timeS);
    await session.store.addEdit({ action: "add", samples: [session.viewport.selectedSample], value: "N" });
  } else if (isSpanTool() && span) {
    span.to = point;
    await submitSpan();
  } else {
    span = isSpanTool() ? { from: point, to: point } : null;
    session.requestRender();
  }
}

canvas.onpointerdown = (event) => {
  // On macOS, Ctrl with the primary button opens the context menu.
  if (event.button !== 0 || event.ctrlKey) return;
  canvas.setPointerCapture(event.pointerId);
  press = { ...locatePointer(event), hasMoved: false };
};
canvas.onpointermove = (event) => {
  if (!session) return;
  const point = locatePointer(event), { viewport } = session;
  if (press) press.hasMoved ||= Math.hypot(point.x - press.x, point.y - press.y) > DRAG_THRESHOLD_PX;
  if (press?.hasMoved && (tool === "calipers" || isSpanTool())) span = { from: press, to: point };
  else if (press?.hasMoved) viewport.setRange(viewport.startS + press.timeS - point.timeS);
  else if (span && isSpanTool()) span.to = point;
  else return;
  session.requestRender();
};
canvas.onpointercancel = () => {
  if (press?.hasMoved) span = null;
  press = null;
};
canvas.onpointerup = handleAction(async (event) => {
  const released = press;
  press = null;
  if (released?.hasMoved === false) await handleClick(locatePointer(event));
  else if (released && isSpanTool()) await submitSpan();
});
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const { viewport } = session;
  if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    viewport.setRange(viewport.startS + (event.deltaX / canvas.clientWidth) * viewport.durationS);
  } else viewport.scaleDuration(Math.exp(event.deltaY / WHEEL_PX_PER_E_FOLD), event.offsetX / canvas.clientWidth);
}, { passive: false });
for (const button of toolButtons) button.onclick = () => selectTool(button.dataset.tool);
