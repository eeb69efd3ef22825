import { provide } from "./component.js";

// Spelled out, since that is how bundlers find the files.
const urls = [
  new URL("./catalog.core.wasm", import.meta.url),
  new URL("./catalog.core2.wasm", import.meta.url),
  new URL("./catalog.core3.wasm", import.meta.url),
];

// Not `compileStreaming`, which fails on servers that do not know the media type.
async function compile(url: URL): Promise<WebAssembly.Module> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot fetch ${url} (${response.status}); serve skillcell's .wasm files beside its JavaScript`);
  return WebAssembly.compile(await response.arrayBuffer());
}

provide(await Promise.all(urls.map(compile)));

export * from "./api.js";
