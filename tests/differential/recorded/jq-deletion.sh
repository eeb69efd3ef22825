echo '{"list":[0,1,2,3,4,5]}' | jq -c 'del(.absent.deep), del(.absent[0]), del(.list[1, -1], .list[2:4]), del(.list[9]), del(.)'
jq -nc '"line\n" | test("e$"), sub("e$"; "t"), [nth(0, 2; 5, 6, 7)]'
