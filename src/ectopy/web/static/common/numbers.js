// Numeric helpers.

/** Limit `value` to [min, max]; `min` wins if they cross. */
export const clampValue = (value, min, max) => Math.max(Math.min(value, max), min);

/** Return the index of the first of `sortedValues` that is not less than `value`. */
export function searchSorted(sortedValues, value) {
  let low = 0, high = sortedValues.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sortedValues[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Return the integers from `start` to `end`, without `end`. */
export const listRange = (start, end) => Array.from({ length: end - start }, (_, offset) => start + offset);
