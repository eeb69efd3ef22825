// Starts the workbench. It is loaded apart, so that a failure to load it can still be shown.

import { drawNotice, reason } from "./dom.js";

try {
  await import("./workbench.js");
} catch (error) {
  drawNotice("status", `The workbench could not start: ${reason(error)}. Reload the page to try again.`);
}
