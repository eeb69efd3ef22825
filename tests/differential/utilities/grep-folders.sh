mkdir -p d/e d/skip
echo hit | tee d/a.md d/e/b.txt d/skip/c.md >/dev/null
grep -r hit d | sort
grep -rl hit --include='*.md' --exclude-dir=skip .
grep -rh hit d/e
grep -L no d/a.md
grep -rc hit | sort
