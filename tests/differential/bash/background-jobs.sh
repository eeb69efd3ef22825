(sleep 0.2; echo slow) &
slow=$!
(echo quick; exit 3) &
wait $!
echo $?
wait $slow
sleep 9 &
kill $!
wait $!
echo $?

for i in 1 2; do
  echo $i >f$i &
done

wait
cat f1 f2
