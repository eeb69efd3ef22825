printf 'b 10\na 9\nB 9\na 9\n c 1\n' >f
sort f
sort -u f
sort -k2n -k1,1r f
sort -f f
sort -rn -k2 f
printf 'x:2:b\ny:10:a\n' | sort -t: -k3
sort -o f f
sort -c f
echo $?
