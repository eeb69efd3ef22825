seq 12 >f
grep -A1 -B1 -n -E '^(3|4|9)$' f
grep -C1 12 f f
printf 'a\0b\n' >bin
grep a bin
echo $?
