printf 'ab\n\0\377' | od -c
printf 'abcdefghijklmnopq' | od -An -tx1
printf abc | od
head -c 64 /dev/zero | od -tu1
od -An -N4 -tx1 /dev/urandom | wc -w
