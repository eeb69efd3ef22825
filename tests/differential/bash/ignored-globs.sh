mkdir inner; touch a.txt b.md .hidden 1.log inner/c.txt
GLOBIGNORE='*.txt:[[:digit:]]*'
echo * */*
unset GLOBIGNORE
echo *
