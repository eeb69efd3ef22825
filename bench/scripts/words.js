const fs = require("node:fs");
const path = require("node:path");

const text = process.argv[process.argv.indexOf("--text") + 1];
const skill = fs.readFileSync(path.join(__dirname, "..", "SKILL.md"), "utf8").match(/^name: (.*)$/m)[1];
console.log(JSON.stringify({ skill, count: `${text.match(/\w+/g).length} words` }));
