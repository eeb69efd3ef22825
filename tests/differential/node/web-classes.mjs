const response = new Response('{"a":1}', {
  status: 404,
  headers: [
    ["X-A", "1"],
    ["x-a", "2"],
  ],
});
console.log(
  response.ok,
  [...response.headers],
  await response.clone().text(),
  await response.json(),
  await new Blob(["a", "b"]).text(),
  new Request("http://a/b", { method: "post" }).method,
);
