printf 'a:b:c\nplain\n' >f
cut -d: -f2 f
cut -d: -f1,3 -s f
cut -d: -f2- f
cut -c2-3,5 f
cut -d: --complement -f1 f
printf 'x\ty' | cut -f2
