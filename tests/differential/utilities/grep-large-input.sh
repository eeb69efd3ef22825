seq 100000 >numbers
grep -n -B1 -A1 '^6553[56]$' numbers
grep -c '[^1-9]$' numbers
grep -vc 7 numbers
grep -bo '9999.' numbers | tail -n 2
printf 'a\nb\n\n' | grep -c -e 'a[^x]b' -e 'a\sb' -e '^$'
{ grep -m1 '^5$'; head -n 1; } <numbers
echo 'abcd ab' | grep -oE 'a|ab|abcd'
grep -2 -x 500 numbers
rm numbers
