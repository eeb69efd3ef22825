process
  .on("unhandledRejection", (reason) => console.log("rejected", reason))
  .on("uncaughtException", (error) => console.log("caught", error.message));
const late = Promise.reject(1);
queueMicrotask(() => late.catch(() => {}));
Promise.reject(2);
setTimeout(() => null.x.y ?? 0, 1e9).unref();
setTimeout(() => {
  throw new Error("e");
});
