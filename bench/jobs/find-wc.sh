#!/usr/bin/env bash
find tree -name '*.md' -print0 | xargs -0 cat | wc -l
