seq 400000 | awk '{s+=$1; print $1, "padding padding padding"} END{printf "%.0f\n", s}' | tail -1
