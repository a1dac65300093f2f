// Upload chosen or dropped files, and report which were accepted.

import { getResource, sendRequest } from "../common/api.js";
import { getElement } from "../common/dom.js";
import { formatCount } from "../common/format.js";
import { handleAction } from "../common/messages.js";
import { formatReviewRoute, navigateTo } from "../common/routes.js";
import { loadTable } from "../single_beats.js";
import { listDroppedFiles } from "./dropped_files.js";
import { showProgress } from "./opening.js";
import { showNotice } from "./worklist.js";

/** Files of incomplete WFDB records, each with its `missing` file names. The server keeps none. */
let incompleteFiles = [];
let activeToken = null;

const getBaseName = (path) => path.split("/").at(-1);

/** Return `files` and the files of earlier uploads that they complete. */
function addIncompleteFiles(files) {
  const names = new Set(files.map(({ path }) => getBaseName(path)));
  const completed = incompleteFiles.filter(({ file, missing }) => !names.has(file.name) && missing.some((name) => names.has(name)));
  incompleteFiles = incompleteFiles.filter((entry) => !completed.includes(entry) && !names.has(entry.file.name));
  return [...files, ...completed.map(({ file, missing }) => {
    const { path } = files.find((other) => missing.includes(getBaseName(other.path)));
    return { path: path.replace(/[^/]*$/, () => file.name), file };
  })];
}

/** Ask the server to delete the unfinished upload. `keepalive` lets the request outlive the tab. */
function abortUpload() {
  if (activeToken) fetch(`/api/uploads/${activeToken}`, { method: "DELETE", keepalive: true }).catch(() => {});
  activeToken = null;
}

async function transferFiles(files) {
  const { token } = await sendRequest("POST", "uploads");
  activeToken = token;
  try {
    for (const [index, { path, file }] of files.entries()) {
      showProgress("Uploading…", index / files.length, path);
      // fetch reports an unreadable file as a network failure, so test the file first.
      await file.slice(0, 1).arrayBuffer().catch(() => {
        throw new Error(`${path} cannot be read. Check its permissions.`);
      });
      await sendRequest("PUT", `uploads/${token}?name=${encodeURIComponent(path)}`, file);
    }
    showProgress("Checking the files…", 1);
    const outcome = await sendRequest("POST", `uploads/${token}`);
    activeToken = null;
    return outcome;
  } finally {
    abortUpload();
  }
}

function showOutcome({ keys, rejected }) {
  if (keys.length === 1 && !rejected.length) return navigateTo(formatReviewRoute(keys[0]));
  navigateTo("#");
  const leftOut = rejected.length ? ` ${formatCount(rejected.length, "file")} not kept:` : "";
  showNotice([`${formatCount(keys.length, "recording")} added.${leftOut}`, ...new Set(rejected.map(({ message }) => message))]);
}

async function uploadFiles(newFiles) {
  showNotice([]);
  if (!newFiles.length) throw new Error("That directory has no files.");
  const files = addIncompleteFiles(newFiles), { upload_limits: limits } = await getResource("settings");
  const byteCount = files.reduce((sum, { file }) => sum + file.size, 0);
  if (byteCount > limits.max_bytes || files.length > limits.max_file_count) throw new Error(limits.message);
  const outcome = await transferFiles(files).catch((error) => {
    navigateTo("#");
    throw error;
  });
  if (outcome.is_beat_table) {
    navigateTo("#single");
    return loadTable(files[0].file);
  }
  for (const { name, missing } of outcome.rejected) {
    const entry = files.find(({ path }) => path === name);
    if (entry && missing.length) incompleteFiles.push({ ...entry, missing });
  }
  showOutcome(outcome);
}

getElement("files").onchange = handleAction(({ target }) => {
  const files = [...target.files].map((file) => ({ path: file.name, file }));
  target.value = "";
  return files.length && uploadFiles(files);
});
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", handleAction(async (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  const files = await listDroppedFiles(event.dataTransfer);
  await (!getElement("single").hidden && files.length === 1 ? loadTable(files[0].file) : uploadFiles(files));
}));
addEventListener("pagehide", abortUpload);
for (const [id, name] of [["demo-holter", "holter"], ["demo-12-lead", "12-lead"]]) {
  getElement(id).onclick = handleAction(async () => showOutcome(await sendRequest("POST", `demos/${name}`)));
}
