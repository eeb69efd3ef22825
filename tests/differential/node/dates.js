process.env.TZ = "America/New_York";
const date = new Date("2024-07-01T12:00:00Z");
console.log(
  date.getHours(),
  date.getTimezoneOffset(),
  new Date(2024, 0, 31).toISOString(),
  Date.parse("March 5, 2024 10:00 GMT"),
  JSON.stringify({ date }),
);
