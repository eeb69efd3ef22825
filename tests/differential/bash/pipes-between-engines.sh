# needs: python3
yes | python3 -c 'print(input())'
python3 -uc 'while True: print("more")' 2>/dev/null | python3 -c 'print(input())' | cat
{ echo first; until [ -e seen ]; do sleep 0.01; done; echo second; } |
  python3 -uc 'print(input()); open("seen", "w"); print(input())'
seq 100000 | python3 -c 'import sys; sys.stdout.writelines(sys.stdin)' | wc -l
echo "$(echo a; python3 -c 'print("b")'; echo c)"
{ echo a; python3 -c 'print("b")'; echo c; } >ordered
python3 -c 'import os; os.write(3, b"three\n")' 3>>ordered
{ read -r _; python3 -c 'print(input())'; } <ordered
echo 'import json; print(json.dumps([1]))' | python3
printf 'a b\nb a\n' | xargs -P2 -L1 bash -c 'touch $0; until [ -e $1 ]; do sleep 0.01; done'
sleep 0.3 | { read -r -t 0.01; echo $?; }

kind() { for test in -p -f -c -s; do [ $test /dev/stdin ] && printf '%s ' $test; done; echo; }
kind; echo | kind; kind </dev/null; kind <ordered
echo | python3 -c 'import os; os.system("[ -p /dev/stdin ] && echo piped")'
