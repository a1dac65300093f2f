// Canvas helpers.

export const FONT = "11px system-ui, sans-serif";

const colors = new Map();

/** Return the value of the CSS custom property `--name`. */
export function getColor(name) {
  if (!colors.has(name)) colors.set(name, getComputedStyle(document.body).getPropertyValue(`--${name}`));
  return colors.get(name);
}

/** Clear `canvas`. Return a context that draws in CSS pixels, and the size in those. */
export function resetCanvas(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [columnCount, rowCount] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  // Assigning a size reallocates the bitmap, even if the size is unchanged.
  if (canvas.width !== columnCount || canvas.height !== rowCount) Object.assign(canvas, { width: columnCount, height: rowCount });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = FONT;
  context.lineJoin = "round";
  context.strokeStyle = getColor("ink");
  return { context, width, height };
}

/** Draw `text` on a white background. `x` is its left edge and `y` its baseline. */
export function drawBoxedText(context, text, x, y, color = getColor("ink")) {
  context.textAlign = "left";
  context.fillStyle = "#ffffffd8";
  context.fillRect(x - 2, y - 10, context.measureText(text).width + 4, 13);
  context.fillStyle = color;
  context.fillText(text, x, y);
}
