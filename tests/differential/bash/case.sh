for w in a.c -h 7 '*' ''; do
  case $w in
    *.c|*.h) echo src;&
    --) echo fell;;
    -h) echo help;;&
    -*) echo flag;;
    [0-9]) echo digit;;
    "*") echo star;;
    (*) echo other
  esac
done
