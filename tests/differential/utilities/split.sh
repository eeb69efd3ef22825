seq 5 | split -l2
seq 5 | split -b4 -d - part
ls
echo 'foo_bar foo, food' | grep -ow 'foo'
echo 'a-b' | grep -cw b
