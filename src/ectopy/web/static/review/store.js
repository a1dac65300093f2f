// One recording's state as the server last sent it, and the requests that change it.

import { getResource, sendRequest } from "../common/api.js";

/** The columns of the binary beats response, in order; see `encode_beats` in payloads.py. */
const BEAT_COLUMNS = { sample: Float64Array, rrMs: Float32Array, certainty: Float32Array, group: Uint16Array, label: Uint8Array };

function decodeBeats(buffer) {
  const rowBytes = Object.values(BEAT_COLUMNS).reduce((sum, type) => sum + type.BYTES_PER_ELEMENT, 0);
  const beats = { count: buffer.byteLength / rowBytes };
  let offset = 0;
  for (const [name, type] of Object.entries(BEAT_COLUMNS)) {
    beats[name] = new type(buffer, offset, beats.count);
    offset += beats[name].byteLength;
  }
  return beats;
}

export class ReviewStore {
  state = null;
  beats = null;
  #handleChange;
  #queue = Promise.resolve();
  /** The ids of this tab's edits and of those that it undid. They survive a reload. */
  #history;

  constructor(key, handleChange) {
    this.key = key;
    this.path = `recordings/${key}`;
    this.#handleChange = handleChange;
    this.#history = JSON.parse(sessionStorage.getItem(this.path)) ?? { done: [], undone: [] };
  }

  /** Identifies the analysis: unlike `state.revision`, it does not change with edits. */
  get analysisId() {
    return this.state.revision.split("-")[0];
  }

  get undoableId() {
    const ids = new Set(this.state.edits.map(({ id }) => id));
    return this.#history.done.findLast((id) => ids.has(id));
  }

  get redoableId() {
    return this.#history.undone.findLast((id) => this.state.undone_ids.includes(id));
  }

  /** Load the state if it has changed, as after an edit in another tab. */
  refreshState() {
    return this.#enqueueRequest(async () => {
      const isCurrent = this.state && (await getResource(`${this.path}/revision`)).revision === this.state.revision;
      return isCurrent ? null : getResource(`${this.path}/state`);
    });
  }

  /** `edit` has `action`, `value`, and either `samples` or a `group` of the displayed revision. */
  addEdit(edit) {
    const { revision } = this.state;
    return this.#enqueueRequest(async () => {
      const { edit_id: id, state } = await sendRequest("POST", `${this.path}/edits`, { ...edit, revision });
      if (id) this.#saveHistory({ done: [...this.#history.done, id], undone: [] });
      return state;
    });
  }

  /** Undo the edit with `editId`, by default this tab's last one. */
  undoEdit(editId) {
    return this.#replayEdit("undo", "undone", () => editId ?? this.undoableId);
  }

  redoEdit() {
    return this.#replayEdit("redo", "done", () => this.redoableId);
  }

  setSignOff(isReviewed, comment) {
    return this.#enqueueRequest(() => sendRequest("PUT", `${this.path}/sign-off`, { is_reviewed: isReviewed, comment }));
  }

  /** `getId` is called after the earlier requests have finished. */
  #replayEdit(action, stack, getId) {
    return this.#enqueueRequest(async () => {
      const id = getId();
      if (!id) return null;
      const state = await sendRequest("POST", `${this.path}/edits/${id}/${action}`);
      this.#saveHistory({ ...this.#history, [stack]: [...this.#history[stack], id] });
      return state;
    });
  }

  #saveHistory(history) {
    this.#history = history;
    sessionStorage.setItem(this.path, JSON.stringify(history));
  }

  /** Run requests one at a time, so that responses apply in order. Each returns a state or null. */
  #enqueueRequest(request) {
    const result = this.#queue.then(async () => {
      const state = await request();
      if (!state) return;
      this.beats = decodeBeats(await getResource(`${this.path}/beats`));
      this.state = state;
      this.#handleChange();
    });
    this.#queue = result.catch(() => {});
    return result;
  }
}
