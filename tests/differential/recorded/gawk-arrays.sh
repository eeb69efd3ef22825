gawk 'function by_length(i1, v1, i2, v2) { return length(i1) - length(i2) }
BEGIN {
  size["pear"] = 10; size["fig"] = 9; size["banana"] = "large"
  split("@ind_str_asc @ind_str_desc @val_num_asc @val_str_asc @val_type_desc by_length", orders)
  for (i = 1; i in orders; i++) {
    PROCINFO["sorted_in"] = orders[i]; line = ""
    for (name in size) line = line " " name
    print orders[i] line
  }
  print asort(size, values), values[1], values[3], asorti(size), size[1]
}'
gawk 'BEGIN { for (i = 9; i > 0; i -= 2) seen[i]; for (i in seen) printf "%s ", i; print ("7" in seen), ("07" in seen) }'
gawk 'function fill(target) { target["made"] = 1 }
BEGIN { tree["a"]["b"] = 1; tree["a"]["c"] = 2; fill(fresh); delete tree["a"]["b"]
  print length(tree["a"]), isarray(tree["a"]), ("c" in tree["a"]), fresh["made"], typeof(tree), typeof(1) }'
gawk 'BEGIN { scalar = 1; scalar[1] = 2 }' 2>/dev/null; echo $?
