no-such-program x
echo $?
./none
echo $?
command -v no-such-program || echo absent
command -v cd
hash no-such-program
echo $?
