echo '[1.0, 2.50, 1e3, 1.5e-9, 0.00001, 100000000000000000001, -0.0, 0.1]' | jq -c '., map(. + 0), (.[1] == 2.5)'
echo '{"a":1}' >one.json; printf '2\n3\n' >two.json
jq -c '[input_filename, .]' one.json two.json
printf '1\n"x"\n' | jq '. + 1' 2>/dev/null; echo "last input failed: $?"
printf '"x"\n1\n' | jq '. + 1' 2>/dev/null; echo "first input failed: $?"
echo '1 {"a"' | jq . 2>/dev/null; echo "cut short: $?"
jq . absent.json two.json >/dev/null 2>&1; echo "missing: $?"
echo '{"a":[1,{"b":2}]}' | jq -c --stream .
echo '{"a":[1,{"b":2}]}' | jq -c 'fromstream(tostream), ([[1, 2], [3]] | [combinations]), ([1, 3, 5] | bsearch(3, 4))'
jq -nc '[pow(2; 10), fmin(1; 2), (8 | cbrt, logb), (1.5 | modf), ("ab" * 2.5), (7 % -2)]'
yes '{"n":1}' | jq -c .n | head -n 2
seq 50000 | jq -s 'map({n: .})' | jq 'map(.n) | add'
