printf '%s\n' a a b A a c c >f
uniq f
uniq -c f
uniq -d f
uniq -u f
uniq -ic f
