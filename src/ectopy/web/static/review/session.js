// The open review, shared by its panels. It is null while another view is shown.

import { getResource } from "../common/api.js";
import { getElement } from "../common/dom.js";
import { formatTime } from "../common/format.js";
import { showError } from "../common/messages.js";
import { clampValue } from "../common/numbers.js";
import { ReviewStore } from "./store.js";
import { Viewport } from "./viewport.js";

const MAX_CACHED_RESOURCES = 256;

export let session = null;

export class ReviewSession {
  tab = "trace";
  /** The displayed leads' indices, and the names of those that the 12-lead sheet highlights. */
  leads = [];
  highlightedLeads = [];
  #resources = new Map();

  /** `renderState` is called after the state changes, and `renderView` after any other change. */
  constructor(key, renderState, renderView) {
    this.store = new ReviewStore(key, () => session === this && renderState());
    this.viewport = new Viewport(this.store, renderView);
    this.requestRender = renderView;
  }

  formatTime(timeS) {
    return formatTime(timeS, this.store.state.start_clock_s);
  }

  /** Return the sample index nearest to `timeS`, within the recording. */
  convertToSample(timeS) {
    const { start_s: startS, end_s: endS, fs } = this.store.state;
    return Math.round(clampValue(timeS, startS, endS) * fs);
  }

  selectTab(tab) {
    this.tab = tab;
    getElement("stage").scrollIntoView({ block: "nearest" });
    this.requestRender();
  }

  /** Show the trace at `timeS`. */
  showTime(timeS) {
    this.viewport.centerTime(timeS);
    this.selectTab("trace");
  }

  showEvent(event) {
    this.viewport.selectEvent(event);
    this.selectTab("trace");
  }

  /**
   * Return the recording's resource at `path` as of `version`, or null while it loads; its arrival
   * triggers a render. A binary response becomes a Float32Array.
   */
  getCachedResource(path, version) {
    const key = `${version} ${path}`;
    if (!this.#resources.has(key)) {
      getResource(`${this.store.path}/${path}`).then((content) => {
        this.#resources.set(key, content instanceof ArrayBuffer ? new Float32Array(content) : content);
        this.requestRender();
      }, (error) => {
        this.#resources.delete(key);
        if (session === this) showError(error.message);
      });
    }
    // Reinsert the entry, so that the least recently used one comes first.
    const content = this.#resources.get(key) ?? null;
    this.#resources.delete(key);
    this.#resources.set(key, content);
    if (this.#resources.size > MAX_CACHED_RESOURCES) this.#resources.delete(this.#resources.keys().next().value);
    return content;
  }
}

export function setSession(newSession) {
  session = newSession;
}
