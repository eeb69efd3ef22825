echo -n a
echo -e 'b\tc\0101\x42\cno'
echo -E '\n' -n
echo -- -e
echo -ne '\033[1m\e[0m\n'
