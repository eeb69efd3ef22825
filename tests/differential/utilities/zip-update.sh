# needs: zip
echo 1 >a
echo 2 >b
zip -q z a b
echo 3 >b
echo 4 >c
zip -q z b c
unzip -Z1 z.zip
unzip -p z.zip
rm z.zip
