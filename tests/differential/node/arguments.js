console.log(
  process.argv.slice(2),
  require("path").basename(process.argv[1]),
  require.main === module,
  process.cwd().endsWith("/work"),
);
