printf '%s\n' 1.10 1.2 1.2.1 v2 1.2-rc1 a.tar.gz a1.txt | sort -V
printf '%s\n' 2K 1M 900 | sort -h
printf '%s\n' 1e3 -5 20 x | sort -g
printf 'b\0a\0' | sort -z
