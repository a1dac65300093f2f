// The events list: every event of the chosen kind, sortable, with the selected one's evidence.

import { ColumnSorter } from "../common/column_sorter.js";
import { createElement, getElement, setOptions } from "../common/dom.js";
import { formatDuration, formatNumber } from "../common/format.js";
import { clampValue } from "../common/numbers.js";
import { VirtualList } from "../common/virtual_list.js";
import { describeEvent } from "./annotations.js";
import { session } from "./session.js";

const SORT_COLUMNS = {
  start: { getValue: (event) => event.start_s },
  // Sort by importance, which is the order of the specs.
  kind: { getValue: (event) => Object.keys(session.store.state.event_specs).indexOf(event.kind) },
  duration: { getValue: (event) => event.end_s - event.start_s, isDescending: true },
  rate: { getValue: (event) => event.rate_bpm, isDescending: true },
};

const container = getElement("events"), kindSelect = getElement("kind");
const list = new VirtualList(container, createRow);
const sorter = new ColumnSorter(getElement("events-header"), SORT_COLUMNS, renderEventsFromTop);

/** The event that was selected last, and its row. Stepping resumes there after it is rejected. */
let cursor = null;

function createRow(event) {
  const { name, color } = session.store.state.event_specs[event.kind];
  const cells = [session.formatTime(event.start_s), name, formatDuration(event.end_s - event.start_s), event.rate_bpm?.toFixed(0) ?? ""];
  return createElement("div", {
    className: "row", role: "option", title: name, style: `--marker: ${color}`, onclick: () => session.showEvent(event),
  }, ...cells.map((text) => createElement("span", {}, text)));
}

export function clearEvents() {
  cursor = null;
  kindSelect.replaceChildren();
  sorter.setOrder("start", 1);
  list.setItems([]);
}

export function renderEvents() {
  const { events, event_specs: specs, end_s: endS } = session.store.state;
  const eventsByKind = Object.groupBy(events, ({ kind }) => kind);
  setOptions(kindSelect, [
    ["", `all (${formatNumber(events.length)})`],
    ...Object.keys(specs).filter((kind) => eventsByKind[kind])
      .map((kind) => [kind, `${specs[kind].name} (${formatNumber(eventsByKind[kind].length)})`]),
  ]);
  container.parentElement.style.setProperty("--time-width", `${session.formatTime(endS).length}ch`);
  list.setItems(sorter.sortItems(eventsByKind[kindSelect.value] ?? events));
  renderSelectedEvent();
}

function renderEventsFromTop() {
  cursor = null;
  renderEvents();
  container.scrollTop = 0;
}

/** Highlight the selected event. The list scrolls only when another event becomes selected. */
export function renderSelectedEvent() {
  const event = session.viewport.selectedEvent, index = list.items.indexOf(event);
  list.setSelectedIndex(index);
  if (index >= 0) {
    const isNew = cursor?.event.kind !== event.kind || cursor.event.start_s !== event.start_s;
    if (isNew) list.scrollToIndex(index);
    cursor = { event, index };
  }
  getElement("event-reason").replaceChildren(...(event
    ? [createElement("b", {}, describeEvent(event)), `, until ${session.formatTime(event.end_s)}. ${event.reason}`]
    : [list.items.length ? "Click an event, or press E." : "No events."]));
  getElement("reject-event").hidden = !event || event.kind === "unreadable";
}

/** Show `event`, and list only the events of its kind. */
export function showEventAmongKind(event) {
  kindSelect.value = event.kind;
  cursor = null;
  session.showEvent(event);
  renderEvents();
}

/** Return the row that follows the cursor in `direction`, or null without a cursor. */
function findRowFromCursor(direction) {
  if (!cursor) return null;
  const isRemoved = !session.viewport.selectedEvent;
  return cursor.index + (isRemoved && direction > 0 ? 0 : direction);
}

/** Show the next event in `direction`: in list order if the last one is in view, else in time. */
export function showNextEvent(direction) {
  const { items } = list, { viewport } = session;
  if (!items.length) throw new Error("There are no events.");
  if (cursor && viewport.isEventVisible(cursor.event)) return session.showEvent(items.at(findRowFromCursor(direction) % items.length));
  const byTime = items.toSorted((first, second) => first.start_s - second.start_s);
  const index = byTime.findLastIndex((event) => event.start_s < viewport.startS) + (direction > 0);
  session.showEvent(byTime.at(index % byTime.length));
}

export function rejectSelectedEvent() {
  const event = session.viewport.selectedEvent;
  if (!event) return null;
  if (!session.viewport.isEventVisible(event)) return session.showEvent(event);
  const samples = [event.start_s, event.end_s].map((timeS) => session.convertToSample(timeS));
  return session.store.addEdit({ action: "reject", value: event.kind, samples });
}

container.onkeydown = (keyEvent) => {
  const index = {
    ArrowDown: findRowFromCursor(1) ?? 0,
    ArrowUp: findRowFromCursor(-1) ?? 0,
    Home: 0,
    End: Infinity,
  }[keyEvent.key];
  if (index === undefined || !list.items.length) return;
  keyEvent.preventDefault();
  session.showEvent(list.items[clampValue(index, 0, list.items.length - 1)]);
  renderSelectedEvent();
};
kindSelect.onchange = renderEventsFromTop;
getElement("skip-to-events").onclick = () => kindSelect.focus();
