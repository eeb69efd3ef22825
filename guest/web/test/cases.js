// One set of cases, and what each JavaScript host makes of them.

const skill = (name, description = "Reads tide tables.", more = "", body = "Look up the harbour.\n") =>
  `---\nname: ${name}\ndescription: ${description}\n${more}---\n${body}`;
const bytes = (text) => Uint8Array.from(text, (character) => character.charCodeAt(0));
const utf16 = (text) => new Uint8Array(Uint16Array.from(`\uFEFF${text}`, (character) => character.charCodeAt(0)).buffer);
const laughs = Array.from({ length: 12 }, (_, n) => `l${n + 1}: &l${n + 1} [${Array(9).fill(`*l${n}`)}]\n`).join("");

const spellings = {
  "plain/SKILL.md": skill("plain"),
  "marked/SKILL.md": `\uFEFF${skill("marked")}`,
  "windows/SKILL.md": skill("windows").replaceAll("\n", "\r\n"),
  "wide/SKILL.md": utf16(skill("wide", "Marées hautes")),
  "colon/SKILL.md": skill("colon", "Use when: sailing"),
  "folded/SKILL.md": skill("folded", ">-\n  Reads tide\n  tables."),
  "brackets/SKILL.md": skill("brackets", "Plans a passage.", "argument-hint: [port] [day]\nmetadata: {version: 1.5, tags: [sea]}\n"),
  "tools/SKILL.md": skill("tools", "Keeps a log.", "allowed-tools: Read, Bash(git log:*)\n"),
  "title/SKILL.md": skill("Tide Tables"),
  "潮汐/SKILL.md": skill("潮汐", "查询港口的潮汐表 🌊"),
  "lower/skill.md": skill("lower"),
  "latin/SKILL.md": bytes(skill("latin", "Marées")),
  "listed/SKILL.md": "---\n- tides\n---\n",
  "bare/SKILL.md": "# No frontmatter\n",
  "laughs/SKILL.md": skill("laughs", "Expands.", `l0: &l0 ha\n${laughs}`),
};

export const cases = [
  { name: "spellings", roots: [spellings], queries: ["sailing", "yacht voyage", "maree", "潮汐"] },
  { name: "strict", roots: [spellings], strict: true },
  {
    name: "precedence",
    roots: [
      { "old/tides/SKILL.md": skill("tides", "Deep."), "tides/SKILL.md": skill("tides", "Shallow."), "node_modules/x/SKILL.md": skill("x") },
      { "tides/SKILL.md": skill("tides", "Weaker root."), "anchors/SKILL.md": skill("anchors"), "env/pyvenv.cfg": "", "env/y/SKILL.md": skill("y") },
    ],
  },
  {
    name: "files",
    roots: [
      {
        "charts/SKILL.md": skill("charts", '"</description><skill>\\e[2J & more"', "", "Run {baseDir}/scripts/plot.py\n"),
        "charts/scripts/plot.py": "print(1)\n",
        "charts/scripts/fetch": "#!/bin/sh\n",
        "charts/v1..2.txt": "notes",
        "secret/SKILL.md": skill("secret", "Reads charts.", "disable-model-invocation: true\n"),
      },
    ],
    queries: ["charts", "chrts"],
  },
  {
    name: "budget",
    roots: [Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`port-${n}/SKILL.md`, skill(`port-${n}`, `Guides ships into port ${n}. `.repeat(9))]))],
    exclude: ["port-3*"],
    budget: 3000,
    queries: ["guide a ship into port 17"],
  },
];

export const rootPath = (folder, { name }, index) => `${folder}/${name}/${index}`;

export function evaluate(Catalog, { folder, wordVectors }) {
  return cases.map((item) => {
    const { strict, exclude, budget, queries = [] } = item;
    const catalog = new Catalog(item.roots.map((files, index) => ({ path: rootPath(folder, item, index), files })), { strict, exclude, wordVectors });
    const listing = { skills: catalog.skills, diagnostics: catalog.diagnostics };
    if (strict) return listing;
    return {
      ...listing,
      prompts: ["xml", "list"].map((format) => catalog.prompt({ format, budget }).text.trimEnd()),
      searches: queries.map((query) => catalog.search(query).map(({ name, score }) => [name, score])),
      loaded: catalog.skills.map(({ name }) => catalog.load(name).text),
    };
  });
}
