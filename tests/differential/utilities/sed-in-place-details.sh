mkdir old
seq 3 >f
chmod 750 f
sed -i'old/*' s/1/one/ f
sed -i -n 'w /dev/stdout' old/f
cp f g
chmod 400 g
sed -i 2q g
stat -c %a f g
sort -r -o f f
stat -c %a f
ls -A . old
