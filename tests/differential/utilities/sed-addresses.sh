seq 8 >f
sed -n '2,4p' f
sed '/3/,/5/d' f
sed -n '$p;1~3p' f
sed '2!d' f
sed -n '/6/,+1{p;=}' f
sed '0,/1/s//x/' f
sed 2q f
