c='echo "a  b"; x=1'
eval "$c"
eval echo \$x
eval 'if'
echo $?

for i in 1 2; do
  eval break
done

echo $i
