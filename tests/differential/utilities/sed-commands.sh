seq 3 >f
sed '1i top' f
sed '$a\  end' f
sed '2c\
two' f
sed -n '1!G;h;$p' f
sed ':a;N;$!ba;s/\n/,/g' f
sed 'n;d' f
sed '$!N;P;D' f
sed '1r f' f
echo aaa | sed ':x;s/a/b/;tx'
