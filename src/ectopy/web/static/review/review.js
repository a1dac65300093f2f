// The review view: open a session, and render its tab and panels when they change.

import { getElement, showView } from "../common/dom.js";
import { showError } from "../common/messages.js";
import { formatReviewRoute, parseRoute } from "../common/routes.js";
import { trackOpenedRecording } from "../worklist/worklist.js";
import "./commands.js";
import { drawDisclosure, getDisclosurePage } from "./disclosure.js";
import { clearEvents, renderEvents, renderSelectedEvent } from "./events.js";
import { renderFindings } from "./findings.js";
import { drawGroups, renderGroups } from "./groups.js";
import { drawOverview } from "./overview.js";
import { renderEdits, renderLeadChoice, renderNeighborLinks, renderSelectedBeat, renderTitleBar } from "./panels.js";
import { ReviewSession, session, setSession } from "./session.js";
import { closeSignOff, renderSignOff } from "./sign_off.js";
import { resetTools } from "./tools.js";
import { drawTrace } from "./trace.js";
import { drawTrends } from "./trends.js";
import { DEFAULT_DURATION_S } from "./viewport.js";

const POLL_INTERVAL_MS = 2000;
/** Browsers limit the rate of history updates. */
const ROUTE_DELAY_MS = 150;

const TAB_RENDERERS = {
  trace() {
    drawOverview(session.viewport.startS, session.viewport.endS);
    drawTrace();
    drawGroups();
    renderSelectedBeat();
  },
  disclosure() {
    const { startS, endS } = getDisclosurePage();
    drawOverview(startS, endS);
    drawDisclosure();
  },
  trends: drawTrends,
  sheet: () => loadFrame("sheet", session.highlightedLeads.map((lead) => ["leads", lead])),
  report: () => loadFrame("report", []),
};

const tabButtons = [...document.querySelectorAll("[data-tab]")];
let frameId = null, routeTimer = null, pollError = null;

export async function openReview({ key, parameters }) {
  const fragment = location.hash, opened = new ReviewSession(key, renderState, requestRender);
  await opened.store.refreshState();
  if (location.hash !== fragment) return;
  setSession(opened);
  const { state } = opened.store, tab = parameters.get("tab");
  const hasTab = (name) => Object.hasOwn(TAB_RENDERERS, name) && ({ sheet: state.has_sheet, trends: state.has_trends }[name] ?? true);
  for (const button of tabButtons) button.hidden = !hasTab(button.dataset.tab);
  opened.tab = [tab, "sheet", "trace"].find(hasTab);
  opened.leads = state.default_leads;
  opened.viewport.setRange(Number(parameters.get("t")) || 0, Number(parameters.get("w")) || DEFAULT_DURATION_S);
  getElement("gain").value = "";
  showView("review");
  resetTools();
  renderLeadChoice();
  renderNeighborLinks(trackOpenedRecording(key));
  renderState();
}

export function closeReview() {
  setSession(null);
  closeSignOff();
  clearEvents();
  getElement("trace").dataset.drawnStartS = "";
  for (const id of ["sheet", "report"]) navigateFrame(id, "about:blank");
}

function renderState() {
  renderTitleBar();
  renderSignOff();
  renderFindings();
  renderEvents();
  renderEdits();
  renderGroups();
  renderView();
}

function requestRender() {
  frameId ??= requestAnimationFrame(() => {
    frameId = null;
    if (session) renderView();
  });
}

function renderView() {
  if (getElement("review").hidden) return;
  for (const button of tabButtons) button.ariaPressed = button.dataset.tab === session.tab;
  for (const element of document.querySelectorAll("[data-tabs]")) element.hidden = !element.dataset.tabs.split(" ").includes(session.tab);
  TAB_RENDERERS[session.tab]();
  renderSelectedEvent();
  clearTimeout(routeTimer);
  routeTimer = setTimeout(saveRoute, ROUTE_DELAY_MS);
}

/** Keep the position in the URL, so that a reload or a copied link returns to it. */
function saveRoute() {
  const { key, action } = parseRoute();
  if (!session || key !== session.store.key || action) return;
  const { viewport: { startS, durationS }, tab } = session;
  history.replaceState(null, "", formatReviewRoute(key, { t: Number(startS.toFixed(2)), w: Number(durationS.toFixed(2)), tab }));
}

/** Load the current revision of the document `id` into its frame. */
function loadFrame(id, parameters) {
  const { path, state } = session.store;
  navigateFrame(id, `/api/${path}/${id}?${new URLSearchParams([...parameters, ["revision", state.revision]])}`);
}

function navigateFrame(id, url) {
  const frame = getElement(id);
  // Unlike setting `src`, `replace` adds no history entry.
  if ((frame.dataset.url ?? "about:blank") !== url) frame.contentWindow.location.replace(url);
  frame.dataset.url = url;
}

/** Load other tabs' edits. An error is shown once, and cleared when polling succeeds again. */
async function pollState() {
  if (session && !document.hidden) {
    const error = await session.store.refreshState().then(() => null, ({ message }) => message);
    if (session && error !== pollError) {
      showError(error);
      if (!error) requestRender(); // retries the tiles that failed
    }
    pollError = error;
  }
  setTimeout(pollState, POLL_INTERVAL_MS);
}

for (const button of tabButtons) button.onclick = () => session.selectTab(button.dataset.tab);
for (const id of ["gain", "show-waves", "row-duration"]) getElement(id).onchange = requestRender;
getElement("print").onclick = () => getElement("report").contentWindow.print();
new ResizeObserver(requestRender).observe(getElement("stage"));
pollState();
