// Requests to the server. An error response is thrown as an Error with the server's message.

const POLL_INTERVAL_MS = 100;

async function fetchResponse(method, path, body) {
  const options = { method, body };
  if (body !== undefined && !(body instanceof Blob)) {
    options.body = JSON.stringify(body);
    options.headers = { "Content-Type": "application/json" };
  }
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("The server does not answer. Start `ectopy serve` again; saved edits are kept.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `The server failed with status ${response.status}.`);
}

/** Send `body` (a Blob, or a value to encode as JSON). Return parsed JSON or an ArrayBuffer. */
export async function sendRequest(method, path, body) {
  const response = await fetchResponse(method, path, body);
  return response.headers.get("Content-Type")?.includes("json") ? response.json() : response.arrayBuffer();
}

export const getResource = (path) => sendRequest("GET", path);

/** Poll the task at `path` until it ends or `reportStatus` returns false. Return its last status. */
export async function pollTask(path, status, reportStatus) {
  while (status.is_running && reportStatus(status) !== false) {
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
    status = await getResource(path);
  }
  return status;
}

/** Save `url` as a file without navigating. */
export function saveUrl(url, fileName) {
  Object.assign(document.createElement("a"), { href: url, download: fileName }).click();
}

/** Fetch `path` before saving it, so that a failure is thrown and not downloaded. */
export async function downloadFile(path, fileName) {
  const url = URL.createObjectURL(await (await fetchResponse("GET", path)).blob());
  saveUrl(url, fileName);
  URL.revokeObjectURL(url);
}
