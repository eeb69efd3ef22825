seq 4 >a
seq 3 6 >b
paste a b
paste -sd, a
paste - - <a
comm a b
comm -12 a b
tac a
nl -ba a
printf 'x\n\ny\n' | nl
echo 'one two three four' | fold -sw 9
echo abcdefg | fold -w3
