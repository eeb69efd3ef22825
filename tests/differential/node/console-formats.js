console.log("%s has %d and %j%% %o", "it", 4.5, { a: 1 }, "s", "rest");
console.group("g");
console.info("in\nside");
console.groupEnd();
console.count();
console.error("not stdout");
console.table([{ a: 1, b: "x" }, { a: 22 }]);
