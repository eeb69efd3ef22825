printf -- '---\nname: "x"\n---\nbody\n' >f
sed -n '/^---$/,/^---$/{/^---$/d;s/^name:[[:space:]]*//p;}' f
printf '\033[1mb\033[0m\n' | sed 's/\x1b\[[0-9;]*m//g'
