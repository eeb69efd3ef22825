printf 'a\r\nb' >f
cp f g
sed -i 's/\r$//' f
sed -i.bak -e 's/b/c/' -e 1d f g
cat f g.bak
