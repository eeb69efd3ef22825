# needs: jq
echo '{"b":[1,2.5,{"c":null}],"a":"é\n","e":{},"n":1000}' >f
jq . f
jq -c '.b[1:], .b[-1].c, .x.y, keys, (.b|length), has("a"), [paths]' f
jq -r '.a, .x // "none"' f
jq -Sc . f
jq -e .x f
echo $?
jq .a.b f
echo $?
