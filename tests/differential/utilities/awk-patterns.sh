seq 10 >f
awk '$1>8' f
awk '/3/,/5/' f
awk 'NR%5==0{s+=$1;next} END{print s, NR}' f
awk 'NR==FNR{a[$1];next} $1 in a' <(seq 9 12) f
printf 'x\ny\nx\n' | awk '!seen[$0]++'
awk 'NR==2{exit 3} END{print "end"}' f
echo $?
