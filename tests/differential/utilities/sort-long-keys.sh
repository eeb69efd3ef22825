printf '%s\n' 100000000000000000000000000000000000000002 100000000000000000000000000000000000000001 -0 -.5 -0.25 -10 007 x 1.10 1.1 | sort -n
printf '%s\n' 'Mar b' 'jan c' 'DEC a' 'none' | sort -M
printf '%s\n' commonprefix-b commonprefix commonprefix-a commonprefix-a | sort -r | uniq -c
printf 'a\0b\na\na\0\n' | sort -k1,1r | od -c
printf 'x  2\ny 10\nz   1\n' | sort -k2b,2 -k1r
seq 100 | sort -R | sort -n | md5sum
