awk '
  function fill(a) { a["k"]=1 }
  function fib(n) { return n<2 ? n : fib(n-1)+fib(n-2) }
  BEGIN {
    for (i=0;i<5;i++) {
      if (i==1) continue; else if (i==3) break
      printf "%d ", i
    }
    do j++; while (j<3)
    fill(m)
    m[1,2]=3
    print j, fib(15), m["k"], ((1,2) in m)
    delete m
    print length(m)
  }'
