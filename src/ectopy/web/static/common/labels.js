// Beat labels, in the order of the server's label codes.

import { createElement } from "./dom.js";

export const LABEL_NAMES = { N: "normal", S: "supraventricular", V: "ventricular", F: "fusion", Q: "paced" };
export const LABELS = Object.keys(LABEL_NAMES);

export const createBadge = (label) => createElement("span", { className: `label ${label}` }, label);
