#!/usr/bin/env bash
sed -E 's/^([0-9.]+) ([^ ]+)/\2 \1/; s/GET/get/' access.log | tail -n 5
