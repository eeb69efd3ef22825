# needs: zip
mkdir -p old/inner
echo text >old/inner/file
touch -d '2019-05-06 07:08:10' old/inner/file old/inner
show() { stat -c "$1: %y" "$1/inner/file" "$1/inner"; }
tar czf all.tgz old && mkdir untarred && tar xzf all.tgz -C untarred && show untarred/old
tar tvf all.tgz | awk '{ $2 = ""; print }'
zip -qr all.zip old && unzip -q all.zip -d unzipped && show unzipped/old
cp -a old copied && show copied
gzip copied/inner/file && gunzip copied/inner/file.gz && stat -c %y copied/inner/file
install -p old/inner/file installed && stat -c %y installed
rm all.tgz all.zip
