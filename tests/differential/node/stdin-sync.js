console.log(require("fs").readFileSync(0).length, require("fs").readFileSync("/dev/null", "utf8"));
