touch e
echo x >f
mkdir d

for t in e f d s x; do
  for n in e f d none; do
    [ -$t $n ]
    printf $?
  done
  echo
done

chmod +x f
[ -x f ] && echo runs
touch -d 2001-01-01 e
[ f -nt e ] && echo newer
