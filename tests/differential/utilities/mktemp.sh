f=$(mktemp)
d=$(mktemp -d -t a.XXXXXX)
s=$(mktemp --suffix=.json)
[ -f "$f" -a -d "$d" ] && echo made "${s##*.}"
mv "$f" kept
rm -r "$d" "$s"
