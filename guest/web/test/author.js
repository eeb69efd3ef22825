// Uses the workbench in a browser, as an author would.

import assert from "node:assert/strict";
import { join } from "node:path";
import { zipSync } from "fflate";
import { PACKAGE, serveFolder } from "./support.js";

export const skill = (name, description = `Does ${name}.`, body = "Go on.\n") => `---\nname: ${name}\ndescription: ${description}\n---\n${body}`;

export function zipped(files, options) {
  const entries = Object.entries(files).map(([path, content]) => [path, Array.isArray(content) ? content : Buffer.from(content)]);
  return Buffer.from(zipSync(Object.fromEntries(entries), options));
}

/** The site at an origin of its own, and so with storage of its own. */
export const serveSite = (t, missing) => serveFolder(t, join(PACKAGE, "site"), missing);

export class Author {
  questions = [];
  /** Errors that the page did not catch. */
  failures = [];
  answersYes = false;

  constructor(page) {
    this.page = page;
  }

  /** `prepare` runs in the page before its own scripts. */
  static async visit(t, browser, origin, { prepare, starts = true } = {}) {
    const author = new Author(await browser.newPage());
    const { page } = author;
    if (starts) page.on("pageerror", (error) => author.failures.push(error));
    page.on("dialog", (dialog) => {
      author.questions.push(dialog.message());
      return author.answersYes ? dialog.accept() : dialog.dismiss();
    });
    t.after(() => page.isClosed() || page.close());
    if (prepare) await page.evaluateOnNewDocument(prepare);
    await page.goto(origin ?? (await serveSite(t)));
    if (starts) await page.waitForSelector("main:not([inert]) #skills button");
    return author;
  }

  texts(selector) {
    return this.page.$$eval(selector, (found) => found.map((element) => element.value && element.localName !== "button" ? element.value : element.textContent));
  }

  async text(selector) {
    return (await this.texts(selector)).join(",");
  }

  /** Waits until the texts of what `selector` finds, joined by commas, match. */
  async sees(selector, expected) {
    const deadline = Date.now() + 60_000;
    const look = async () => {
      const text = await this.text(selector);
      if (typeof expected === "string" ? text === expected : expected.test(text)) return;
      assert.ok(Date.now() < deadline, `${selector} shows ${JSON.stringify(text.slice(0, 500))}, not ${expected}`);
      await new Promise((resolve) => setTimeout(resolve, 25));
      await look();
    };
    await look();
  }

  /** Replaces a field's text at once, as pasting does. */
  paste(selector, text) {
    const replace = (field, value) => {
      field.focus();
      field.value = value;
      field.dispatchEvent(new InputEvent("input", { bubbles: true }));
    };
    return this.page.$eval(selector, replace, text);
  }

  async typeAfter(passage, keys) {
    const place = (editor, text) => {
      editor.focus();
      editor.selectionStart = editor.selectionEnd = editor.value.indexOf(text) + text.length;
    };
    await this.page.$eval("#editor", place, passage);
    await this.page.keyboard.type(keys);
  }

  /** Takes `[name, content]` for each file. With `asFolder`, the names are paths in a picked folder. */
  async open(files, asFolder = false) {
    const hand = (encoded, isFolder) => {
      const dataTransfer = new DataTransfer();
      for (const [path, base64] of encoded) {
        const file = new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], path.split("/").at(-1));
        dataTransfer.items.add(isFolder ? Object.defineProperty(file, "webkitRelativePath", { value: path }) : file);
      }
      const input = document.getElementById("folder-input");
      if (isFolder) Object.assign(input, { files: dataTransfer.files }).dispatchEvent(new Event("change"));
      else document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    };
    await this.page.evaluate(hand, files.map(([path, content]) => [path, Buffer.from(content).toString("base64")]), asFolder);
    await this.sees("#notice", /^(?!Opening)/);
  }

  async pick(path) {
    await (await this.page.waitForSelector(`#skills button[value="${path}"]`)).click();
  }

  /** Presses a button, and gives the name and the bytes of the file that the page offers. */
  async download(button = "#download") {
    await this.page.evaluate(() => {
      window.offered = new Promise((resolve) => {
        const blobs = [];
        URL.createObjectURL = (blob) => `#${blobs.push(blob) - 1}`;
        HTMLAnchorElement.prototype.click = async function () {
          resolve([this.download, [...new Uint8Array(await blobs[this.hash.slice(1)].arrayBuffer())]]);
        };
      });
    });
    await this.page.click(button);
    const [name, bytes] = await this.page.evaluate(() => window.offered);
    return { name, bytes: Buffer.from(bytes) };
  }

  /** Whether the page would ask before its tab closes. */
  objectsToLeaving() {
    return this.page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));
  }
}
