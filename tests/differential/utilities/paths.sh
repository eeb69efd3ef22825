basename /a/b.txt .txt
basename a/b/
basename /
dirname /a/b/ a / a//b
mkdir -p d/e
realpath --relative-to=d/e d x
realpath -m /x/../y
[ "$(readlink -f d/../d)" = "$PWD/d" ] && echo same
realpath none/x
echo $?
