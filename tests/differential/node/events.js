const { EventEmitter, once } = require("events");

const emitter = new EventEmitter();
emitter.once("a", (...values) => console.log(values));
once(emitter, "a").then(console.log);
console.log(emitter.emit("a", 1, 2), emitter.emit("a"));
const controller = new AbortController();
controller.signal.onabort = () => console.log(controller.signal.reason.name);
controller.abort();
