if (/(\w+)@(\w+)(x)?/.test("to ann@example now")) console.log(RegExp.$1, require("path").join("a", "b"));
console.log({ second: RegExp.$2 }, [RegExp.$3, RegExp.$9, RegExp.lastMatch]);
/(kept)/.test("kept") && /(no)/.test("after a failure");
console.log(RegExp.$1);
console.log("雨1 雪2".replace(/(\D)(\d)/g, "$2"), RegExp.$1, RegExp["$+"]);
console.log(/(?<=(a))b/.test("ab") && RegExp.$1);
