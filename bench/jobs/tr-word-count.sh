#!/usr/bin/env bash
tr -cs '[:alpha:]' '\n' <prose.txt | sort | uniq -c | sort -rn | head -n 10
