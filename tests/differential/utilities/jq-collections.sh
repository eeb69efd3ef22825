# needs: jq
echo '[{"k":"b","v":2},{"k":"a","v":1},{"k":"b","v":3}]' | jq -c '
  sort_by(.k),
  (group_by(.k)|map({(.[0].k):(map(.v)|add)})|add),
  (map(.k)|unique|join("-")),
  max_by(.v),
  (reduce .[] as $e (0;.+$e.v)),
  any(.v>2),
  (.[]|select(.v==1)|to_entries),
  ([limit(2;.[].v)]|reverse),
  (try error("x") catch .),
  (map(.k)|index("a")),
  ([[1,[2]]]|flatten)'
