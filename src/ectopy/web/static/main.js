// Route the URL's fragment to a view.

import { catchErrors, showError } from "./common/messages.js";
import { parseRoute } from "./common/routes.js";
import { closeReview, openReview } from "./review/review.js";
import { showSingleBeats } from "./single_beats.js";
import { prepareRecording } from "./worklist/opening.js";
import "./worklist/uploads.js";
import { showWorklist } from "./worklist/worklist.js";

const showRoute = catchErrors(async () => {
  const route = parseRoute();
  showError(null);
  closeReview();
  document.title = "ectopy";
  if (route.view === "single") await showSingleBeats();
  else if (route.view !== "review") await showWorklist();
  else if (await prepareRecording(route)) await openReview(route);
});

addEventListener("hashchange", showRoute);
showRoute();
