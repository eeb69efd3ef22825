#!/usr/bin/env bash
grep -rl TODO tree | sort
