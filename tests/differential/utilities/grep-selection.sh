printf '%s\n' apple Banana 'a.c' abc 'pineapple pie' >f
grep -n apple f
grep -ic an f
grep -v a.c f
grep -F a.c f
grep -w pie f
grep -x abc f
grep -e ^B -e c$ f
grep -m1 p f
grep -q zz f
echo $?
grep a none
echo $?
