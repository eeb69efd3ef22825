import { Catalog } from "skillcell";
import { evaluate } from "./cases.js";

export default { fetch: async (request) => Response.json(evaluate(Catalog, await request.json())) };
