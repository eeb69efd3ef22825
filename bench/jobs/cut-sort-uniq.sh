#!/usr/bin/env bash
cut -d' ' -f1 access.log | sort | uniq -c | sort -rn | head -n 10
