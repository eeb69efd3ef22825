mkdir -p d/e d/.old
touch d/a.md d/e/B.MD d/.old/c
echo x >d/n.txt
f() { find "$@" | sort; }
f d
f d -type f -iname '*.md'
f d -maxdepth 1 -mindepth 1 -type d
f . -name .old -prune -o -type f -print
f d \( -name '*.txt' -o -name c \) ! -path '*/.old/*'
f d -type f -size +0 -mmin -5
f d -empty
find none
echo $?
