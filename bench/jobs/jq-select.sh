#!/usr/bin/env bash
jq -r 'select(.size > 4000) | .kind' events.jsonl | sort | uniq -c
