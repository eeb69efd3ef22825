expr 3 + 4 \* 2
expr 7 / 2
expr abc : 'a\(.*\)'
expr length abcd
expr 2 \< 10
expr 1 - 1
echo $?
