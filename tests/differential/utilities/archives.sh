mkdir -p d/e o
echo x >d/e/f
tar -czf a.tgz d
tar -tzf a.tgz
tar xf a.tgz -C o --strip-components=1
cat o/e/f
rm a.tgz
seq 3 >n
gzip n
zcat n.gz
gunzip n.gz
