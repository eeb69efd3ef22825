shopt -s extglob
s='  x007'
echo "${s##+( )}" ${s//+(0)/o}
case abab in
  *(ab)) echo many;;
esac
[[ a.c == *.@(c|h) && a.o == !(*.c) ]] && echo ok
