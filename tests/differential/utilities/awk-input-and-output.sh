printf 'a\nb\n\n\nc\n' >f
awk 'BEGIN{RS=""}{print NR, $NF}' f
awk 'BEGIN {
  while ((getline l < "f")>0) n++
  "echo hi" | getline h
  print n, h
  print "x" > "o"
  print ENVIRON["TZ"]
}'
seq 4 | awk '{getline n; print $0 "+" n}'
printf 'b\na\n' | awk '{print | "sort"}'
awk 'BEGIN{system("echo run")}'
