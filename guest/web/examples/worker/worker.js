// Serves a bundled catalog:
//   GET /skills             every skill that a model may use
//   GET /skills?q=TASK      the ones that fit a task, best first
//   GET /skills/NAME        a skill's instructions
//   GET /skills/NAME/PATH   one of its files

import { Catalog } from "skillcell";
import files from "./skills.js";

/** @type {Catalog | undefined} */
let catalog;

/** @type {(base64: string) => Uint8Array} */
const decode = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

/**
 * A skill's files are a stranger's, so a browser must never take one for a page.
 * @type {(body: string | Uint8Array, type: string, status?: number) => Response}
 */
const inert = (body, type, status = 200) => new Response(body, { status, headers: { "content-type": type, "x-content-type-options": "nosniff" } });
const TEXT = "text/plain; charset=utf-8";

export default {
  /** @param {Request} request */
  fetch(request) {
    catalog ??= new Catalog(new Map(Object.entries(files).map(([path, content]) => [path, decode(content)])));
    const url = new URL(request.url);
    const [, collection, name, ...path] = url.pathname.split("/");
    if (collection !== "skills") return inert("try /skills", TEXT, 404);
    if (request.method !== "GET") return inert("only GET is served", TEXT, 405);
    if (!name) {
      const query = url.searchParams.get("q");
      const skills = query ? catalog.search(query) : catalog.skills.filter((skill) => !skill.hidden);
      return Response.json({ skills: skills.map((skill) => ({ name: skill.name, description: skill.description })) });
    }
    try {
      const [skill, file] = [name, path.join("/")].map(decodeURIComponent);
      return file ? inert(catalog.read(skill, file), "application/octet-stream") : inert(catalog.load(skill).text, TEXT);
    } catch (error) {
      return inert(error.message, TEXT, 404);
    }
  },
};
