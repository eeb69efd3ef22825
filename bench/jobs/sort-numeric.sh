#!/usr/bin/env bash
sort -t, -k4,4n sales.csv | tail -n 5
