for ((i=0;i<9;i++)); do
  ((i%2)) && continue
  ((i>5)) && break
  echo $i
done

until ((i<5)); do
  ((i--))
done

echo $i

for a in 1 2; do
  for b in 1 2; do
    [ $b = 2 ] && continue 2
    [ $a = 2 ] && break 2
    echo $a$b
  done
done
