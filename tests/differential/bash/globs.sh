touch b.txt a.txt .hidden c.md 'd e.txt'
mkdir -p s/t
touch s/t/u.txt
echo *.txt ?.md [!a].* */ "*" none*
shopt -s nullglob dotglob globstar
echo none* .h* **/*.txt
set -f
echo *
