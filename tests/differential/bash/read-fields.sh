read a b <<<'  1  2  3  '
echo "<$a><$b>"
IFS=, read a b c <<<'1,,3,'
echo "<$a><$b><$c>"
read a <<<'x\ y\\z'
echo "$a"
read -ra p <<<'a\b c'
echo ${#p[@]} $p
read -n 2 a <<<héllo
echo $a
read -rd '' a <<<$'m\nn'
echo $? "$a"
