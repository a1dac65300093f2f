// The worklist view: load the rows, and run the actions that apply to all recordings.

import { downloadFile, getResource, pollTask, saveUrl, sendRequest } from "../common/api.js";
import { ColumnSorter } from "../common/column_sorter.js";
import { createElement, getElement, showView } from "../common/dom.js";
import { formatCount, formatNumber } from "../common/format.js";
import { handleAction, handleSingleClick } from "../common/messages.js";
import { VirtualList } from "../common/virtual_list.js";
import { bindFilters, createRow, filterRows, SORT_COLUMNS } from "./rows.js";

const RELOAD_INTERVAL_MS = 2000;

let rows = null;
let sortedRows = [];
/** The recording that was opened last, which is scrolled into view on return. */
let lastOpenedKey = null;
let isFollowingBatch = false;

const list = new VirtualList(getElement("recordings"), (row) => createRow(row, handleSingleClick(() => removeUpload(row))));
const sorter = new ColumnSorter(getElement("worklist-header"), SORT_COLUMNS, () => {
  sortedRows = sorter.sortItems(rows ?? []);
  renderRowsFromTop();
});

export async function showWorklist() {
  showView("worklist");
  if (!rows) getElement("row-count").textContent = "Loading…";
  const batch = await loadRows();
  const index = list.items.findIndex(({ key }) => key === lastOpenedKey);
  if (index >= 0) list.scrollToIndex(index);
  await followBatch(batch);
}

/** Show `lines` above the table, in place of the previous notice. */
export function showNotice(lines) {
  getElement("worklist-notice").replaceChildren(...lines.map((line) => createElement("div", {}, line)));
}

/** Record that `key` is open. Return its neighbors in the worklist's current order and filter. */
export function trackOpenedRecording(key) {
  lastOpenedKey = key;
  const index = list.items.findIndex((row) => row.key === key);
  return index < 0 ? {} : { previous: list.items[index - 1], next: list.items[index + 1] };
}

/** Load and render the rows. Return the status of the batch analysis. */
async function loadRows() {
  const worklist = await getResource("worklist");
  rows = worklist.rows;
  sortedRows = sorter.sortItems(rows);
  renderRows();
  renderSkippedFiles(worklist.skipped, worklist.skipped_count);
  const pendingCount = rows.filter(({ status }) => status === "not analysed").length;
  getElement("start-batch").hidden = !pendingCount || worklist.batch.is_running;
  getElement("start-batch").textContent = `Analyse the rest (${formatNumber(pendingCount)})`;
  return worklist.batch;
}

function renderRows() {
  list.setItems(filterRows(sortedRows));
  list.setSelectedIndex(list.items.findIndex(({ key }) => key === lastOpenedKey));
  const prefix = list.items.length < sortedRows.length ? `${formatNumber(list.items.length)} of ` : "";
  getElement("row-count").textContent = prefix + formatCount(sortedRows.length, "recording");
}

function renderRowsFromTop() {
  getElement("recordings").scrollTop = 0;
  renderRows();
}

function renderSkippedFiles(files, count) {
  const [summary, fileList] = getElement("skipped").children;
  getElement("skipped").hidden = !count;
  summary.textContent = `${formatCount(count, "other file")} skipped`
    + (count > files.length ? `; the first ${files.length} are listed` : "");
  fileList.replaceChildren(...files.map(({ name, reason }) => createElement("li", {}, `${name}: ${reason}`)));
}

/** Show the progress of the batch analysis while the worklist is visible, reloading the rows. */
async function followBatch(initialStatus) {
  if (!initialStatus.is_running || isFollowingBatch) return;
  isFollowingBatch = true;
  getElement("start-batch").hidden = true;
  getElement("batch").hidden = false;
  try {
    let status = initialStatus;
    while (status.is_running && !getElement("worklist").hidden) {
      const reloadAt = performance.now() + RELOAD_INTERVAL_MS;
      await pollTask("batch", status, ({ done, total }) => {
        getElement("batch-progress").value = total ? done / total : 0;
        getElement("batch-count").textContent = `${formatNumber(Math.floor(done))} of ${formatNumber(total)}`;
        return performance.now() < reloadAt;
      });
      status = await loadRows();
    }
    if (status.error) throw new Error(status.error);
  } finally {
    isFollowingBatch = false;
    getElement("batch").hidden = true;
  }
}

async function removeUpload({ key, name, upload }) {
  const count = rows.filter((row) => row.upload?.file === upload.file).length;
  const subject = count > 1 ? `all ${count} recordings in the file that holds ${name}` : name;
  if (!confirm(`Remove ${subject}? The uploaded copy, its results and its edits will be deleted.`)) return;
  await sendRequest("DELETE", `recordings/${key}`);
  await loadRows();
}

async function exportArchive() {
  const progress = getElement("export-progress");
  getElement("export-archive").disabled = true;
  try {
    const path = `exports/${(await sendRequest("POST", "exports")).token}`;
    const { error, problems } = await pollTask(path, await getResource(path), ({ done }) => {
      progress.hidden = false;
      progress.value = done;
    });
    if (error) throw new Error(error);
    saveUrl(`/api/${path}/archive`, "");
    showNotice(problems);
  } finally {
    progress.hidden = true;
    getElement("export-archive").disabled = false;
  }
}

bindFilters(renderRowsFromTop);
getElement("start-batch").onclick = handleAction(async () => {
  const status = await sendRequest("POST", "batch");
  await (status.is_running ? followBatch(status) : loadRows());
});
getElement("stop-batch").onclick = handleAction(() => sendRequest("DELETE", "batch"));
getElement("export-cohort").onclick = handleAction(() => downloadFile("cohort.csv", "cohort.csv"));
getElement("export-archive").onclick = handleAction(exportArchive);
