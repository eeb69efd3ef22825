// Times the npm package beside gray-matter on 1,000 skills, in one run of Node.
//
//   (cd guest/web && npm ci && npm run build) && node bench/web.mjs [FOLDER]
//
// With FOLDER it takes the SKILL.md files under it in place of generated ones.

import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { Catalog, parseSkill, parseSkills } from "../guest/web/dist/node.js";

const matter = createRequire(new URL("../guest/web/", import.meta.url))("gray-matter");
const COUNT = 1000;
const ROUNDS = 15;

/** @returns {{folderName: string, content: Buffer}[]} */
function skills(folder) {
  if (folder) {
    const found = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile() && entry.name === "SKILL.md");
    return found.slice(0, COUNT).map(({ parentPath, name }) => ({ folderName: basename(parentPath), content: readFileSync(join(parentPath, name)) }));
  }
  return Array.from({ length: COUNT }, (_, n) => {
    const description = `Counts the words in report type ${n}. Use when the user asks how long a type ${n} report is.`;
    const body = "Check each item of the report and note anything unusual in it.\n".repeat(95);
    return { folderName: `skill-${n}`, content: Buffer.from(`---\nname: skill-${n}\ndescription: ${description}\n---\n${body}`) };
  });
}

const files = skills(process.argv[2]);
const byPath = new Map(files.map(({ folderName, content }, n) => [`${n}/${folderName}/SKILL.md`, content]));

function grayMatter({ content }) {
  try {
    // Passing options turns off its cache of results by input.
    return matter(content, {}).data.description;
  } catch {
    return undefined;
  }
}

// Each gives how many skills it read.
const contenders = {
  "gray-matter": () => files.filter(grayMatter).length,
  parseSkill: () => files.filter(({ content, folderName }) => parseSkill(content, folderName).skill).length,
  parseSkills: () => parseSkills(files).filter(({ skill }) => skill).length,
  "new Catalog": () => new Catalog(byPath).skills.length,
};
const results = Object.fromEntries(Object.keys(contenders).map((name) => [name, { times: [] }]));
for (let round = 0; round < ROUNDS; round++) {
  for (const [name, run] of Object.entries(contenders)) {
    const start = performance.now();
    results[name].skills = run();
    results[name].times.push(performance.now() - start);
  }
}
for (const [name, { skills: read, times }] of Object.entries(results)) {
  const median = times.toSorted((a, b) => a - b)[ROUNDS >> 1];
  console.log(`${name.padEnd(12)} ${read} skills, first ${times[0].toFixed(1)} ms, median ${median.toFixed(1)} ms`);
}
