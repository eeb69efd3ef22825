seq 3000 >a.md
grep -r 1 . >out.md
echo $?
cat a.md >>a.md
echo $?
cat *.md >>out.md
echo $?
seq 3 >s
sed p s >>s
wc -l a.md out.md s
