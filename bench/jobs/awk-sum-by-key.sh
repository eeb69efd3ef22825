#!/usr/bin/env bash
awk -F, '{ total[$2] += $4 } END { for (key in total) printf "%s %.2f\n", key, total[key] }' sales.csv | sort
