// The single-beat view: classify one row of a table at a time.

import { getResource, sendRequest } from "./common/api.js";
import { resetCanvas } from "./common/canvas.js";
import { createElement, getElement, showView } from "./common/dom.js";
import { formatNumber } from "./common/format.js";
import { createBadge, LABEL_NAMES } from "./common/labels.js";
import { handleAction } from "./common/messages.js";

const MARGIN_PX = 6;
const rowInput = getElement("row");

let table = null;
/** Incremented by each request, so that the response to an earlier one is dropped. */
let requestCount = 0;

export async function showSingleBeats() {
  showView("single");
  getElement("kaggle").hidden = !(await getResource("settings")).has_kaggle_test_set;
}

export const loadTable = (file) => requestTable("single-beats", file.name, file);

async function requestTable(path, name, body) {
  const requestId = ++requestCount;
  getElement("row-controls").hidden = getElement("prediction").hidden = true;
  getElement("table-name").textContent = getElement("row-error").textContent = "";
  const loaded = await sendRequest("POST", path, body);
  if (requestId !== requestCount) return;
  table = loaded;
  Object.assign(rowInput, { value: 1, max: table.row_count });
  getElement("table-name").textContent = name;
  getElement("table-row-count").textContent = `of ${formatNumber(table.row_count)}`;
  getElement("row-controls").hidden = false;
  await classifyRow();
}

async function classifyRow() {
  const requestId = ++requestCount, isValid = rowInput.checkValidity();
  getElement("row-error").textContent = isValid ? "" : `Enter a row number from 1 to ${formatNumber(table.row_count)}.`;
  let prediction = null;
  try {
    if (isValid) prediction = await getResource(`single-beats/${table.key}/${rowInput.valueAsNumber}?model=${getElement("model").value}`);
  } finally {
    if (requestId === requestCount) renderPrediction(prediction);
  }
}

function renderPrediction(prediction) {
  getElement("prediction").hidden = !prediction;
  if (!prediction) return;
  const { values, label, probabilities, true_label: trueLabel } = prediction;
  const { context, width, height } = resetCanvas(getElement("waveform"));
  context.lineWidth = 1.5;
  values.forEach((value, index) =>
    context.lineTo((index / values.length) * width, MARGIN_PX + (1 - value) * (height - 2 * MARGIN_PX)));
  context.stroke();
  const describeLabel = (name) => [createBadge(name), ` ${LABEL_NAMES[name]}`];
  getElement("predicted-label").replaceChildren(
    createElement("span", {}, "Predicted: ", ...describeLabel(label)),
    trueLabel ? createElement("span", {}, "True label: ", ...describeLabel(trueLabel)) : "",
  );
  getElement("probabilities").replaceChildren(...Object.entries(probabilities).map(([name, value]) =>
    createElement("tr", {},
      createElement("td", {}, ...describeLabel(name)),
      createElement("td", {}, createElement("meter", { value })),
      createElement("td", {}, `${(100 * value).toFixed(1)}%`))));
}

getElement("table").onchange = handleAction(({ target }) => {
  const [file] = target.files;
  target.value = "";
  return file && loadTable(file);
});
getElement("kaggle").onclick = handleAction(() => requestTable("single-beats/kaggle", "Kaggle's test set"));
rowInput.oninput = getElement("model").onchange = handleAction(classifyRow);
getElement("random-row").onclick = handleAction(() => {
  rowInput.value = 1 + Math.floor(Math.random() * table.row_count);
  return classifyRow();
});
