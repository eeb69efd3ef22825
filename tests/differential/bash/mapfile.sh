mapfile -t a < <(printf 'x\n\ny z\n')
declare -p a
readarray -s 1 -n 1 b <<<$'1\n2\n3'
declare -p b
mapfile -d '' c < <(printf 'p\0q\0')
echo ${c[1]}
