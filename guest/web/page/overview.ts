// The catalog of all open skills. A worker builds it, so that its size never delays a key.

import type { Diagnostic, Prompt } from "skillcell";

export interface Row {
  path: string;
  title: string;
  detail: string;
  diagnostics: Diagnostic[];
}

export interface Question {
  /** A new set of files. Only those called SKILL.md need their content. */
  files?: Map<string, Uint8Array>;
  /** Those that have changed since the last question. */
  edited: Map<string, Uint8Array>;
  strict: boolean;
  format: "xml" | "list";
  query: string;
}

export interface Overview {
  /** Every SKILL.md that the catalog loaded or had something to say about. */
  rows: Row[];
  /** The paths that the query found, best first. Absent without a query. */
  found?: string[];
  prompt: Prompt;
  /** Search matches only the same words. */
  lacksWordVectors: boolean;
}

const worker = new Worker("overview-worker.js", { type: "module" });
const failed = new Promise<never>((_, reject) => {
  worker.addEventListener("error", () => reject(new Error("overview-worker.js did not load; serve the whole of site/")));
});
failed.catch(() => {});

export function ask(question: Question): Promise<Overview> {
  const { port1, port2 } = new MessageChannel();
  worker.postMessage(question, [port2]);
  const answered = new Promise<Overview>((resolve, reject) => {
    port1.addEventListener("message", ({ data }) => {
      port1.close();
      if (data instanceof Error) reject(data);
      else resolve(data);
    });
    port1.start();
  });
  return Promise.race([answered, failed]);
}
