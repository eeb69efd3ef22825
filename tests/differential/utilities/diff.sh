seq 9 >a
seq 9 | sed '2d;5s/5/five/;$a ten' >b
diff a b
diff -u a b | tail -n +3
diff -q a b
diff a a
echo $?
cmp a b
cmp -s a a
echo $?
mkdir x y
cp a x/f
cp b y/f
touch x/only
diff -rq x y
