// The URL's fragment: `#`, `#single`, `#review/KEY?t=START_S&w=DURATION_S&tab=TAB` or `#review/KEY/rate`.

export function parseRoute() {
  const [path, query] = location.hash.slice(1).split("?");
  const [view, key, action] = path.split("/");
  return { view, key, action, parameters: new URLSearchParams(query) };
}

export function formatReviewRoute(key, parameters) {
  return `#review/${key}${parameters ? `?${new URLSearchParams(parameters)}` : ""}`;
}

/** Navigate to `fragment`, and route again even if it is the current one. */
export function navigateTo(fragment) {
  history.pushState(null, "", fragment);
  dispatchEvent(new HashChangeEvent("hashchange"));
}
