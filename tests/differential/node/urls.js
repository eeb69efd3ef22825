const url = new URL("../c d?x=1&y=é#h", "https://u:p@example.com:8080/a/b/");
url.searchParams.append("z", "a&b");
url.port = "443";
console.log(
  url.href,
  url.origin,
  [...url.searchParams],
  URL.canParse("nope"),
  require("url").pathToFileURL("/a b").href,
  require("querystring").stringify({ a: [1, 2] }),
);
try {
  new URL("nope");
} catch (error) {
  console.log(error.code);
}
