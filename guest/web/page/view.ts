// Drawing. A skill's text only ever reaches the page as text nodes.

import type { Diagnostic } from "skillcell";

export function byId<Element extends HTMLElement = HTMLElement>(id: string): Element {
  return document.getElementById(id) as Element;
}

function make<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, className: string, ...children: (Node | string)[]): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function row(onClick: () => void, ...children: (Node | string)[]): HTMLLIElement {
  const button = make("button", "", ...children);
  button.addEventListener("click", onClick);
  return make("li", "", button);
}

/** Sets what a message has between backticks as code. */
function withCode(message: string): (Node | string)[] {
  return message.split("`").map((part, index) => (index % 2 ? make("code", "", part) : part));
}

function worst(diagnostics: Diagnostic[]): string {
  return diagnostics.some(({ severity }) => severity === "error") ? "error" : (diagnostics[0]?.severity ?? "");
}

function count(diagnostics: Diagnostic[]): string {
  const part = (severity: string): string[] => {
    const n = diagnostics.filter((diagnostic) => diagnostic.severity === severity).length;
    return n ? [`${n} ${severity}${n === 1 ? "" : "s"}`] : [];
  };
  return [...part("error"), ...part("warning")].join(", ");
}

/** Tokenisers differ; four bytes of UTF-8 to a token is near for most. */
export function tokens(text: string): string {
  return text ? `≈ ${Math.ceil(new TextEncoder().encode(text).length / 4).toLocaleString("en")} tokens` : "";
}

export interface Row {
  path: string;
  title: string;
  detail: string;
  diagnostics: Diagnostic[];
}

export function drawSkills(rows: Row[], selected: string, select: (path: string) => void): void {
  const list = byId("skills");
  const hadFocus = list.contains(document.activeElement);
  const items = rows.map(({ path, title, detail, diagnostics }) => {
    const item = row(() => select(path), make("strong", "", title), make("span", `tag ${worst(diagnostics)}`, count(diagnostics)), make("small", "", detail));
    item.firstElementChild?.setAttribute("aria-current", String(path === selected));
    return item;
  });
  list.replaceChildren(...(items.length ? items : [make("li", "empty", "No skill matches.")]));
  if (hadFocus) list.querySelector<HTMLElement>('[aria-current="true"]')?.focus();
}

export function drawSource(text: string, diagnostics: Diagnostic[], goTo: (line: number) => void): void {
  const lines = document.createDocumentFragment();
  text.split("\n").forEach((line, index) => lines.append(make("div", worst(diagnostics.filter((problem) => problem.line === index + 1)), line)));
  byId("lines").replaceChildren(lines);
  byId("verdict").className = worst(diagnostics);
  byId("verdict").textContent = count(diagnostics) || "None";
  const items = diagnostics.map(({ severity, rule, message, fix, line }) =>
    row(() => goTo(line ?? 1), make("span", `tag ${severity}`, line ? `Line ${line}` : "File"), ...withCode(message), make("small", "", "Fix: ", ...withCode(fix), ` · ${severity}, ${rule}`)),
  );
  byId("problems").replaceChildren(...items);
}

export function drawPreview(id: "entry" | "instructions", text: string, when: string, whyEmpty: string): void {
  byId(id).className = text ? "" : "empty";
  byId(id).textContent = text || whyEmpty;
  byId(`${id}-cost`).textContent = text && `${tokens(text)} ${when}`;
}

export function drawNotice(text: string): void {
  byId("notice").textContent = text;
  byId("notice").hidden = !text;
}
