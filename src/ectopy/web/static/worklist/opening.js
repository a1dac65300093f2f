// Analyse a recording before its review opens, and ask for the sampling rate if it is unknown.

import { pollTask, sendRequest } from "../common/api.js";
import { getElement, showView } from "../common/dom.js";
import { formatReviewRoute, navigateTo } from "../common/routes.js";

/** Show `title`, with a progress bar unless `fraction` is null. */
export function showProgress(title, fraction, detail = "") {
  showView("opening");
  getElement("opening-title").textContent = title;
  getElement("opening-detail").textContent = detail;
  getElement("opening-progress").hidden = fraction === null;
  getElement("opening-progress").value = fraction ?? 0;
  getElement("rate-form").hidden = true;
}

/** Resolve to the rate that the user enters. Cancel navigates to `cancelRoute` and never resolves. */
function askRate(detail, cancelRoute) {
  const form = getElement("rate-form");
  showProgress("What is the sampling rate?", null, detail);
  form.reset();
  form.hidden = false;
  getElement("fs").focus();
  getElement("cancel-rate").onclick = () => navigateTo(cancelRoute);
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve(getElement("fs").valueAsNumber);
    };
  });
}

/** Return whether the recording of `route` is ready, and the user has not navigated away. */
export async function prepareRecording({ key, action }) {
  const path = `recordings/${key}/opening`;
  let fs = null;
  if (action === "rate") {
    fs = await askRate("", formatReviewRoute(key));
    history.replaceState(null, "", formatReviewRoute(key));
  }
  const fragment = location.hash;
  for (;;) {
    showProgress("Opening…", 0);
    const started = await sendRequest("POST", path, { fs }).catch((error) => ({ error: error.message }));
    const status = await pollTask(path, started, ({ done }) => {
      if (location.hash === fragment) showProgress("Analysing…", done);
      return location.hash === fragment;
    });
    if (location.hash !== fragment) return false;
    if (!status.error) return true;
    if (!status.needs_rate) {
      showProgress("This recording cannot be opened", null, status.error);
      return false;
    }
    fs = await askRate(status.error.replace("with --fs", "below"), "#");
  }
}
