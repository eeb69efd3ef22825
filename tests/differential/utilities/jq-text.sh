# needs: jq
jq -nr '
  "a-b c" | test("B";"i"),
  gsub("[- ]";"_"),
  (split("-")|@csv,@tsv,@sh),
  @base64,
  @uri,
  capture("(?<x>\\w) (?<y>\\w)").y,
  [scan("\\w")][2],
  ltrimstr("a"),
  "\(length)!",
  ("12"|tonumber+1),
  (86400|todate),
  ("2024-01-02T03:04:05Z"|fromdate),
  $ENV.TZ'
printf 'x\ny\n' | jq -Rsc 'split("\n")'
echo 1 2 | jq -nc '[inputs]'
