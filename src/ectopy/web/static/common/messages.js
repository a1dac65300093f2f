// The error banner.

import { getElement } from "./dom.js";

const banner = getElement("message");

/** Show `message`, or hide the banner if it is null. */
export function showError(message) {
  banner.hidden = !message;
  banner.textContent = message ?? "";
}

/** Wrap `handler` so that an error it throws is shown in the banner. */
export const catchErrors = (handler) => async (...values) => {
  try {
    await handler(...values);
  } catch (error) {
    showError(error.message);
  }
};

/** Wrap the handler of a user action: clear the previous error, and show a new one. */
export const handleAction = (handler) => catchErrors((...values) => {
  showError(null);
  return handler(...values);
});

/** As `handleAction`, ignoring a double click's second click, which may hit a replaced button. */
export const handleSingleClick = (handler) => (event) => event.detail > 1 || handleAction(handler)();

banner.onclick = () => showError(null);
