// Instances of the catalog component. A trap ends an instance, and never the caller.

import { instantiate, type Root } from "./generated/catalog.js";

let modules: Record<string, WebAssembly.Module>;

/** Each platform's entry point calls this once, with the component's core modules in order. */
export function provide([main, second, third]: WebAssembly.Module[]): void {
  modules = { "catalog.core.wasm": main, "catalog.core2.wasm": second, "catalog.core3.wasm": third };
}

/** Something that lives in an instance of its own, and is made again if a call leaves that unusable. */
export class Isolated<State> {
  readonly #make: (component: Root) => State;
  #live?: { component: Root; state: State };

  constructor(make: (component: Root) => State) {
    this.#make = make;
  }

  call<Result>(action: (state: State) => Result): Result {
    const component = this.#live?.component ?? instantiate((path) => modules[path], {});
    try {
      this.#live ??= { component, state: this.#make(component) };
      return action(this.#live.state);
    } catch (error) {
      if (component._util.isComponentError(error)) throw new Error(String(error.payload), { cause: error });
      this.#live = undefined;
      throw error;
    }
  }
}
