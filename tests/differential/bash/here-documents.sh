x=1
cat <<A; cat <<'B'
$x \$x \\ "q" $(echo y) a\
b
A
$x \\
B
	cat <<-C | tr a-z A-Z
	tabbed
	C
v=$(cat <<D
in (paren) it's
D
)
cat <<<"$v"
