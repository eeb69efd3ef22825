# needs: jq
jq -nc --arg s 'a b' --argjson n 2 '
  {z:1,y:2,x:3,w:4}
  | del(.z)
  | .p.q[1]=$s
  | .y+=$n
  | .x|=.*1.5
  | with_entries(.key|=ascii_upcase),
  ([1,2,3,4]|del(.[0,2])),
  ({a:{b:1}}*{a:{c:2}}),
  6/2,
  1e17 + 0,
  0.00001 + 0,
  7%3'
