# needs: xxd
printf 'hello, world\n\0 and more' | xxd
echo abc | xxd -p | xxd -r -p
