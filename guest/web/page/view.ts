// Draws the open skill: its lines, its problems, and what a model gets of it.

import type { Diagnostic } from "skillcell";
import { byId, count, make, plural, row, setText, worst } from "./dom.js";

const drawnLines = new WeakMap<HTMLElement, string[]>();

/** Gives `container` an element for each line, and touches only those that have changed. */
function drawLines(container: HTMLElement, lines: string[]): void {
  const old = drawnLines.get(container) ?? [];
  const most = Math.min(old.length, lines.length);
  let [before, after] = [0, 0];
  while (before < most && old[before] === lines[before]) before++;
  while (before + after < most && old.at(-1 - after) === lines.at(-1 - after)) after++;
  drawnLines.set(container, lines);
  if (old.length === lines.length && before + after === lines.length - 1) {
    container.children[before].textContent = lines[before];
    return;
  }
  const changed = document.createRange();
  changed.setStart(container, before);
  changed.setEnd(container, old.length - after);
  changed.deleteContents();
  const added = document.createDocumentFragment();
  for (const line of lines.slice(before, lines.length - after)) added.append(make("div", "", line));
  changed.insertNode(added);
}

/** Sets what a message has between backticks as code. A line to write may hold backticks itself. */
function withCode(message: string): (Node | string)[] {
  const parts = /^(write )`(\S+: .*)`$/.exec(message)?.slice(1) ?? message.split("`");
  return parts.map((part, index) => (index % 2 ? make("code", "", part) : part));
}

/** Tokenisers differ; four bytes of UTF-8 to a token is near for most. */
export function tokens(text: string): string {
  return text ? `≈ ${plural(Math.ceil(new TextEncoder().encode(text).length / 4), "token")}` : "";
}

export function drawSource(text: string, diagnostics: Diagnostic[], goTo: (line: number) => void): void {
  const lines = byId("lines");
  drawLines(lines, text.split("\n"));
  for (const marked of lines.querySelectorAll(".warning, .error")) marked.className = "";
  for (const { line } of diagnostics) {
    if (line) lines.children[line - 1]?.setAttribute("class", worst(diagnostics.filter((other) => other.line === line)));
  }
  byId("verdict").className = worst(diagnostics);
  setText("verdict", count(diagnostics) || "None");
  const items = diagnostics.map(({ severity, rule, message, fix, line }) =>
    row(() => goTo(line ?? 1), make("span", `tag ${severity}`, line ? `Line ${line}` : "File"), ...withCode(message), make("small", "", "Fix: ", ...withCode(fix), ` · ${severity}, ${rule}`)),
  );
  byId("problems").replaceChildren(...items);
}

export function drawPreview(id: "entry" | "instructions", text: string, when: string, whyEmpty: string): void {
  byId(id).className = text ? "" : "empty";
  drawLines(byId(id), (text || whyEmpty).split(/(?<=\n)/));
  setText(`${id}-cost`, text && `${tokens(text)} ${when}`);
}
