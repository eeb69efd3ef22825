seq 3
seq -s, 10 -4 1
seq -w 8 10
seq 0 0.25 1
seq -f '%03g' 2
seq 3 1
seq -2 -1
seq 200000 | tail -1
