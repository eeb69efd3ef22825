// Workers may not compile WebAssembly at run time, so they import it.
import main from "./catalog.core.wasm";
import second from "./catalog.core2.wasm";
import third from "./catalog.core3.wasm";
import { provide } from "./component.js";

provide([main, second, third]);

export * from "./api.js";
