// Lay out leads, and draw the signal from its tiles.

import { getElement } from "../common/dom.js";
import { clampValue, listRange } from "../common/numbers.js";
import { session } from "./session.js";

const LANE_PADDING = 1.1;
/** Samples this far outside a range are drawn too, so that the line reaches the edges. */
const OVERDRAW_S = 0.02;

/**
 * Stack `leads` in `height` pixels, each in proportion to its amplitude. Return the baselines, and
 * the largest scale at which the leads do not overlap.
 */
export function layOutLeads(leads, height) {
  const extentsMv = leads.flatMap((lead) => session.store.state.amplitudes_mv[lead].map((mv) => LANE_PADDING * mv));
  const sumExtents = (count) => extentsMv.slice(0, count).reduce((sum, mv) => sum + mv, 0);
  const maxPxPerMv = height / sumExtents(extentsMv.length);
  return { maxPxPerMv, baselines: leads.map((_, lane) => sumExtents(2 * lane + 1) * maxPxPerMv) };
}

/** Return the gain that the user chose, in mm/mV, or null for automatic gain. */
export const getChosenGain = () => Number(getElement("gain").value) || null;

/** Return the indices of the tiles that overlap [startS, endS). */
export function listTiles(startS, endS) {
  const { state } = session.store;
  const first = Math.floor(Math.max(startS, state.start_s) / state.tile_s);
  return listRange(first, Math.max(Math.ceil(Math.min(endS, state.end_s) / state.tile_s), first));
}

/** Return a tile's (time, leads) samples in mV, or null while they load. */
export const getSignalTile = (index, leads) =>
  session.getCachedResource(`tiles/${index}?${leads.map((lead) => `leads=${lead}`).join("&")}`, session.store.analysisId);

/** Stroke column `lane` of `leads` from `startS` to `endS`. Return whether all tiles had loaded. */
export function drawLead(context, { leads, lane, startS, endS, convertTimeToX, baseline, pxPerMv }) {
  const tileS = session.store.state.tile_s;
  let isComplete = true, isConnected = false;
  context.beginPath();
  for (const tileIndex of listTiles(startS, endS)) {
    const tile = getSignalTile(tileIndex, leads), originS = tileIndex * tileS;
    if (!tile) {
      isComplete = isConnected = false;
      continue;
    }
    const count = tile.length / leads.length;
    const findIndex = (timeS) => clampValue(Math.round(((timeS - originS) / tileS) * count), 0, count);
    for (let index = findIndex(startS - OVERDRAW_S), end = findIndex(endS + OVERDRAW_S); index < end; index++) {
      const y = baseline - tile[index * leads.length + lane] * pxPerMv;
      context[isConnected ? "lineTo" : "moveTo"](convertTimeToX(originS + (index * tileS) / count), y);
      isConnected = !Number.isNaN(y);
    }
  }
  context.stroke();
  return isComplete;
}
