printf '#!/usr/bin/env bash\necho "$0 $1 ${a-unset} $b"; f; exit 6\n' >c
chmod +x c
a=1
export b=2
f() { echo fn; }
export -f f
./c x
echo $?
PATH=$PWD:$PATH c y | cut -d' ' -f2-
echo 'echo $1' | bash -s z
bash -ec 'echo $0; false; echo no' n
