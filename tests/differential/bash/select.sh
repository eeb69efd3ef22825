select c in a b; do
  echo "$c $REPLY"
  break
done <<<2
