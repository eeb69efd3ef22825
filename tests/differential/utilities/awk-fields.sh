printf 'a b  c\nd e f\n' >f
awk '{print NR, NF, $1, $NF, $(NF-1)}' f
awk '{$2="X"}1' OFS=- f
echo a:b | awk -F: '{NF=1; print; $3="z"; print}'
echo 'a, b;c' | awk -F'[,;] *' '{print $2 $3}'
printf 'a\tb c\n' | awk -F'\t' '{print $2}'
