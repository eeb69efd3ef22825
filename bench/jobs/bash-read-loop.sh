#!/usr/bin/env bash
head -n 20000 sales.csv | {
  count=0
  while IFS=, read -r id region _; do
    if [[ $region == [a-m]* ]]; then count=$((count + id % 7)); fi
  done
  echo "$count"
}
