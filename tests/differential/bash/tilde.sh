HOME=/h
echo ~ ~/x "~" a~ '~/x'
p=~/a:~/b
echo $p
