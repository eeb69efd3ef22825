read -r a
cat
