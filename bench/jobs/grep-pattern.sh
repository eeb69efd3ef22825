#!/usr/bin/env bash
grep -E '" (404|500) [0-9]{5}$' access.log | wc -l
