// What all drawing shares. A skill's text only ever reaches the page as text nodes.

import type { Diagnostic } from "skillcell";

export function byId<Element extends HTMLElement = HTMLElement>(id: string): Element {
  return document.getElementById(id) as Element;
}

export function make<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, className: string, ...children: (Node | string)[]): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

export function row(onClick: () => void, ...children: (Node | string)[]): HTMLLIElement {
  const button = make("button", "", ...children);
  button.addEventListener("click", onClick);
  return make("li", "", button);
}

/** Text that is set again unchanged would still be laid out again, and read out again. */
export function setText(id: string, text: string): void {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export function plural(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function worst(diagnostics: Diagnostic[]): string {
  return diagnostics.some(({ severity }) => severity === "error") ? "error" : (diagnostics[0]?.severity ?? "");
}

export function count(diagnostics: Diagnostic[]): string {
  const part = (severity: string): string[] => {
    const number = diagnostics.filter((diagnostic) => diagnostic.severity === severity).length;
    return number ? [plural(number, severity)] : [];
  };
  return [...part("error"), ...part("warning")].join(", ");
}

export function reason(error: unknown): string {
  return (error instanceof Error ? error.message : String(error)).replace(/\.$/, "");
}

const notices = new Map<string, string>();

/** Each topic has a line of its own, which empty text removes. */
export function drawNotice(topic: "status" | "storage" | "search", text: string): void {
  notices.set(topic, text);
  setText("notice", [...notices.values()].filter(Boolean).join("\n"));
  byId("notice").hidden = !byId("notice").textContent;
}
