import { readFileSync } from "node:fs";
import { provide } from "./component.js";

const files = ["catalog.core.wasm", "catalog.core2.wasm", "catalog.core3.wasm"];
provide(files.map((file) => new WebAssembly.Module(readFileSync(new URL(file, import.meta.url)))));

export * from "./api.js";
