echo 'one two two /x' >f
sed 's/two/2/' f
sed 's/two/2/2' f
sed -E 's/(\w+) (\w+)/\2 \u\1 [&]/' f
sed 's|/x|\||;s/O/0/Ig' f
sed 's/.*/\U&/' f
sed 's/ /\n/g' f
sed 's/x*/-/g' f
sed 's/[^/]*//' f
sed 'y/ot/OT/' f
printf a | sed 's/a/b/'
