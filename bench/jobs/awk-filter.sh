#!/usr/bin/env bash
awk '$5 >= 404 && /html/ { sub(/T.*/, "", $2); print $1, $2, $6 }' access.log | tail -n 5
