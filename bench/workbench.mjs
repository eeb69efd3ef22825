// Times a key in the workbench's editor, from the key going down to the end of the frame that shows it.
//
//   (cd guest/web && npm ci && npm run build) && node bench/workbench.mjs [SITE]

import { setTimeout as sleep } from "node:timers/promises";
import { Author, skill, zipped } from "../guest/web/test/author.js";
import { BROWSERS, PACKAGE, serveFolder, startBrowser } from "../guest/web/test/support.js";

const KEYS = 30;
/** Longer than the pause after which the list is rebuilt, so that keys meet that work too. */
const GAP_MS = 230;

const body = (lines) => Array.from({ length: lines }, (_, n) => `${n}. Check each item of the report, and note what is odd.\n`).join("");
const sets = {
  "one skill of 74 KB": { "SKILL.md": skill("long", undefined, body(1285)) },
  "864 skills of 6 KB": Object.fromEntries(Array.from({ length: 864 }, (_, n) => [`s${n}/SKILL.md`, skill(`s${n}`, `Reads report ${n}. `.repeat(12), body(100))])),
};

function timeKeys() {
  window.times = [];
  addEventListener("keydown", ({ timeStamp }) => {
    // A task that a frame's callback posts runs once that frame is laid out and painted.
    const { port1, port2 } = new MessageChannel();
    port1.addEventListener("message", () => window.times.push(performance.now() - timeStamp));
    port1.start();
    requestAnimationFrame(() => port2.postMessage(0));
  });
}

const cleanups = [];
const scope = { after: (cleanup) => cleanups.unshift(cleanup) };
for (const name of BROWSERS) {
  const browser = await startBrowser(scope, name);
  for (const [title, files] of Object.entries(sets)) {
    const author = await Author.visit(scope, browser, await serveFolder(scope, process.argv[2] ?? `${PACKAGE}/site`));
    const [archive, start] = [zipped(files), performance.now()];
    await author.open([["set.zip", archive]]);
    await author.sees("#skills li:first-child strong", /^(long|s0)$/);
    const opening = performance.now() - start;
    await sleep(2000);
    await author.typeAfter("5. Check", "");
    await author.page.evaluate(timeKeys);
    for (let key = 0; key < KEYS; key++) {
      await author.page.keyboard.press("x");
      await sleep(GAP_MS);
    }
    const times = (await author.page.evaluate(() => window.times)).toSorted((a, b) => a - b);
    const [median, slow] = [0.5, 0.9].map((share) => times[Math.floor(times.length * share)].toFixed(0));
    console.log(`${name}, ${title}: opened in ${opening.toFixed(0)} ms; a key takes ${median} ms (median), ${slow} ms (90th percentile)`);
  }
  for (const cleanup of cleanups.splice(0)) await cleanup();
}
