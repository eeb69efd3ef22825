#!/usr/bin/env bash
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
while [[ $# -gt 0 ]]; do
    case $1 in
    --text) text=$2 && shift 2 ;;
    *) echo "unknown option $1" >&2 && exit 2 ;;
    esac
done
skill=$(grep '^name:' "$here/../SKILL.md" | sed 's/name: *//')
count=$(echo "$text" | tr ' ' '\n' | sort -u | wc -l)
echo "$skill: $count words"
