gawk 'BEGIN {
  print and(12, 10), or(12, 10), xor(12, 10), lshift(1, 40), rshift(256, 4), strtonum("0x1f"), strtonum("017"), 0x10, 010
  print mktime("2026 14 01 00 00 00", 1), strftime("%F", 86400, 1), 2 ^ 70, -log(0), 7 % -3
  printf "%c%c|%5s|%-5.2s|%d\n", 233, "ñu", "é", "äöü", 2 ^ 64
  if (match("key = välue", /(\w+) = (.*)/, found)) print found[2], found[2, "start"], found[2, "length"]
  print gensub(/(a)(b)/, "\\2\\1", 2, "ab ab ab"), "a\.b" ~ /^a\.b$/, "a\bc" ~ /a\bc/
  text = "añb€c"; for (i = length(text); i > 0; i--) reversed = reversed substr(text, i, 1); print reversed
  "exit 3" | getline; print close("exit 3")
}' 2>/dev/null
printf 'Error\nfine\nERROR x\n' | gawk -v IGNORECASE=1 '/error/ { n++ } $1 == "FINE" { print index($1, "N") } END { print n }'
printf '1\nb\nzz\n' | gawk '{ switch ($1) { case 1: print "one"; case /^b/: print "or b"; break; default: print "other" } }'
gawk 'BEGIN { while (1) print "y" }' | head -n 1
echo 'né' | LC_ALL=C gawk '{ print length($0); gsub(/[\200-\377]/, "?"); print }'
printf 'b\na\n' | gawk 'BEGIN { print "head" } { print | "sort" } END { print "foot" }'
