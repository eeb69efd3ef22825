mkdir -p a/b
echo 1 >a/b/f
cp -r a c
cp -r a c
mkdir e
cp -R a/. e
cp a/b/f g
mv g c
mv c/g h
cp a z
echo $?
rm a
echo $?
rm -rf a none
rmdir e
echo $?
mkdir c
echo $?
find . | sort
