// The time range in view, and the selected beat and event.

import { clampValue, searchSorted } from "../common/numbers.js";

export const DEFAULT_DURATION_S = 10;
const MIN_DURATION_S = 2, MAX_DURATION_S = 120;
/** A beat this close to an edge, as a fraction of the view, is centered when selected. */
const EDGE_FRACTION = 0.05;
/** The fraction of the view that precedes the onset of an event too long to center. */
const LEAD_IN_FRACTION = 1 / 8;

export class Viewport {
  startS = 0;
  durationS = DEFAULT_DURATION_S;
  selectedSample = null;
  #selectedEvent = null;
  #store;
  #handleChange;

  constructor(store, handleChange) {
    this.#store = store;
    this.#handleChange = handleChange;
  }

  get endS() {
    return this.startS + this.durationS;
  }

  get centerS() {
    return this.startS + this.durationS / 2;
  }

  /** The selected beat's row, or -1. */
  get selectedRow() {
    const { sample } = this.#store.beats, row = searchSorted(sample, this.selectedSample);
    return sample[row] === this.selectedSample ? row : -1;
  }

  /** The selected event in the current state; undefined once an edit has removed it. */
  get selectedEvent() {
    const { kind, start_s: startS, end_s: endS } = this.#selectedEvent ?? {};
    const matches = this.#store.state.events.filter((event) => event.kind === kind && event.start_s === startS);
    return matches.find((event) => event.end_s === endS) ?? matches[0];
  }

  get isSelectedSampleVisible() {
    const timeS = (this.selectedSample ?? -Infinity) / this.#store.state.fs;
    return timeS >= this.startS && timeS <= this.endS;
  }

  isEventVisible(event) {
    return event.end_s >= this.startS && event.start_s <= this.endS;
  }

  setRange(startS, durationS = this.durationS) {
    const { state } = this.#store;
    this.durationS = clampValue(durationS, MIN_DURATION_S, MAX_DURATION_S);
    this.startS = clampValue(startS, state.start_s, state.end_s - this.durationS);
    this.#handleChange();
  }

  centerTime(timeS) {
    this.setRange(timeS - this.durationS / 2);
  }

  /** Multiply the duration by `factor`, holding the time at `fixedFraction` of the view. */
  scaleDuration(factor, fixedFraction = 0.5) {
    const durationS = clampValue(this.durationS * factor, MIN_DURATION_S, MAX_DURATION_S);
    this.setRange(this.startS + fixedFraction * (this.durationS - durationS), durationS);
  }

  selectRow(row) {
    const { beats, state } = this.#store;
    if (!(row in beats.sample)) return;
    this.selectedSample = beats.sample[row];
    const timeS = this.selectedSample / state.fs, fraction = (timeS - this.startS) / this.durationS;
    if (fraction > EDGE_FRACTION && fraction < 1 - EDGE_FRACTION) this.#handleChange();
    else this.centerTime(timeS);
  }

  /** Select the next beat in `direction` (1 or -1) that `isMatch(row)`, wrapping around. */
  selectNextBeat(direction, isMatch = () => true) {
    const { beats: { sample, count }, state } = this.#store;
    const origin = this.isSelectedSampleVisible ? this.selectedSample + direction / 2 : this.startS * state.fs;
    const firstRow = searchSorted(sample, origin) - (direction < 0);
    for (let offset = 0; offset < count; offset++) {
      const row = (firstRow + direction * offset + 2 * count) % count;
      if (isMatch(row)) {
        this.selectRow(row);
        return true;
      }
    }
    return false;
  }

  selectEvent(event) {
    const { beats, state } = this.#store;
    this.#selectedEvent = event;
    this.selectedSample = beats.sample[searchSorted(beats.sample, event.start_s * state.fs - 1)] ?? null;
    const marginS = (this.durationS - (event.end_s - event.start_s)) / 2;
    this.setRange(event.start_s - Math.max(marginS, this.durationS * LEAD_IN_FRACTION));
  }
}
