// Mark a recording as reviewed, with a comment.

import { getElement } from "../common/dom.js";
import { handleAction } from "../common/messages.js";
import { session } from "./session.js";

const dialog = getElement("sign-off"), openButton = getElement("open-sign-off"), commentInput = getElement("comment");

/** A comment that the server has not confirmed, and its session. It is shown again on reopening. */
let unsaved = null;

export function renderSignOff() {
  const { is_reviewed: isReviewed, comment } = session.store.state.sign_off;
  Object.assign(openButton, {
    textContent: isReviewed ? "✓ Reviewed" : "Mark reviewed",
    className: isReviewed ? "reviewed" : "primary",
    title: comment,
  });
}

export const closeSignOff = () => dialog.close();

openButton.onclick = () => {
  commentInput.value = unsaved?.session === session ? unsaved.comment : session.store.state.sign_off.comment;
  dialog.showModal();
};
getElement("cancel-sign-off").onclick = closeSignOff;
getElement("sign-off-form").onsubmit = handleAction(async (event) => {
  event.preventDefault();
  closeSignOff();
  unsaved = { session, comment: commentInput.value };
  await session.store.setSignOff(event.submitter.value === "reviewed", unsaved.comment);
  unsaved = null;
});
