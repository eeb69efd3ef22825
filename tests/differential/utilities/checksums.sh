echo hi >f
md5sum f
sha1sum <f
sha256sum f | tee sums
sha256sum -c sums
seq 40 | base64
seq 40 | base64 -w0 | base64 -d | tail -1
