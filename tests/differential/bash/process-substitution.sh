while read -r l; do
  n=$l
done < <(seq 3)

echo $n
diff <(echo a) <(echo b)
paste <(seq 2) <(seq 3 4)
