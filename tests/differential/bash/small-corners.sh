HOME=/home/ann
echo PREFIX=~/tools --prefix=~/tools "quoted=~/x"
cd missing/.. 2>/dev/null; echo $?
kill -l 15 INT
trap 'echo never' 0 2; trap 0 2
list=(a 'b c'); declare -n all='list[@]'; printf '<%s>' "$all"
printf '%u %#.0f\n' 18446744073709551615 3
(set -o posix; kept=yes :; echo "$kept")
(LC_ALL=C; text='né!'; echo "${text//[^[:print:]]/_}"; [[ é == ?? ]] && echo two)
{ TIMEFORMAT='took %0R'; time :; } 2>&1
printf 'a\0\377' | od -An -c -td1 -tx2
