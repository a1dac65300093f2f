// Format numbers and times for display.

const HOUR_S = 3600, DAY_S = 24 * HOUR_S;
const numberFormat = new Intl.NumberFormat("en");

export const formatNumber = (value) => numberFormat.format(value);

export const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Format the time of day, or the offset from the first sample if `startClockS` is null. */
export function formatTime(timeS, startClockS) {
  const totalS = Math.floor(timeS + (startClockS ?? 0));
  const padDigits = (value) => String(Math.floor(value)).padStart(2, "0");
  const suffix = `:${padDigits((totalS / 60) % 60)}:${padDigits(totalS % 60)}`;
  if (startClockS === null) return `+${Math.floor(totalS / HOUR_S)}${suffix}`;
  const day = totalS >= DAY_S ? ` (day ${Math.floor(totalS / DAY_S) + 1})` : "";
  return padDigits((totalS / HOUR_S) % 24) + suffix + day;
}

/** Format a duration as `3.2 s`, `4 min 10 s` or `23 h 58 min`. */
export function formatDuration(durationS) {
  if (durationS < 59.5) return `${durationS.toFixed(durationS < 9.95 ? 1 : 0)} s`;
  const [count, largeUnit, smallUnit] = durationS < HOUR_S - 0.5
    ? [Math.round(durationS), "min", "s"]
    : [Math.round(durationS / 60), "h", "min"];
  return `${Math.floor(count / 60)} ${largeUnit}${count % 60 ? ` ${count % 60} ${smallUnit}` : ""}`;
}
