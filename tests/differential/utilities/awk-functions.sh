awk -v s='Hello, World' '
  function up(t, i) { return toupper(substr(t,1,1)) substr(t,2) }
  BEGIN {
    n=split(s,p,/, /)
    print n, p[2], length(s), index(s,"W"), up("x")
    gsub(/o/,"[&]",s)
    print s
    if (match(s,/l+/)) print RSTART, RLENGTH
    printf "%5.2f|%-4s|%03d|%c|%x\n", 3.14159, "a", 7.9, 65, 255
    print 1/3, 2^10, 7%4, int(-2.5), 1e3, "10"<"9", 10<9
  }'
