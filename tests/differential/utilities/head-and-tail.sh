seq 12 >f
head -3 f
head -n -10 f
head -c 3 f
tail -2 f
tail -n +11 f
tail -c 3 f
tail -n 1 f f
printf 'a\nb' | tail -n1
