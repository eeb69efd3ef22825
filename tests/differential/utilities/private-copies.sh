echo key >k
mkdir d
chmod 600 k
chmod 700 d
cp k c
cp -r d e
sed -i.bak s/k/K/ k
gzip -k c
stat -c %a c e k k.bak c.gz
rm c.gz
