// The list of skills. It is one stop for Tab, and the arrow keys move within it.

import { byId, count, make, row, worst } from "./dom.js";
import type { Row } from "./overview.js";
import type { Mark } from "./work.js";

const list = byId("skills");
/** Each item by what it shows, so that only those that change are made again. */
let items = new Map<string, HTMLLIElement>();

const buttons = (): HTMLButtonElement[] => [...list.querySelectorAll("button")];

function makeItem({ path, title, detail, diagnostics }: Row, mark: Mark, select: (path: string) => void): HTMLLIElement {
  const tags = [make("span", `tag ${worst(diagnostics)}`, count(diagnostics)), make("span", "tag edited", mark)];
  const item = row(() => select(path), make("strong", "", title), ...tags.filter((tag) => tag.textContent), make("small", "", detail));
  Object.assign(item.firstChild as HTMLButtonElement, { value: path, tabIndex: -1 });
  return item;
}

export function drawSkills(rows: Row[], markOf: (path: string) => Mark, select: (path: string) => void): void {
  const focused = list.querySelector<HTMLButtonElement>(":focus")?.value;
  items = new Map(
    rows.map((shown) => {
      const key = JSON.stringify([shown, markOf(shown.path)]);
      return [key, items.get(key) ?? makeItem(shown, markOf(shown.path), select)];
    }),
  );
  const wanted = new Set<Element>(items.size ? items.values() : [make("li", "empty", "No skill matches.")]);
  for (const item of Array.from(list.children)) if (!wanted.has(item)) item.remove();
  let next = list.firstElementChild;
  for (const item of wanted) {
    if (item === next) next = next.nextElementSibling;
    else list.insertBefore(item, next);
  }
  if (focused) buttons().find(({ value }) => value === focused)?.focus({ preventScroll: true });
}

export function drawSelection(selected: string): void {
  const all = buttons();
  const current = all.find(({ value }) => value === selected);
  for (const button of list.querySelectorAll("[aria-current]")) if (button !== current) button.removeAttribute("aria-current");
  current?.setAttribute("aria-current", "true");
  makeTabStop(all.find((button) => button === document.activeElement) ?? current ?? all[0]);
}

export function focusFirstSkill(): void {
  buttons()[0]?.focus();
}

function makeTabStop(button?: HTMLElement): void {
  list.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
  button?.setAttribute("tabindex", "0");
}

list.addEventListener("focusin", ({ target }) => target instanceof HTMLButtonElement && makeTabStop(target));
list.addEventListener("keydown", (event) => {
  const all = buttons();
  const at = all.indexOf(event.target as HTMLButtonElement);
  const moves: Record<string, number> = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: all.length - 1 };
  if (!(event.key in moves)) return;
  event.preventDefault();
  all[moves[event.key]]?.focus();
});
