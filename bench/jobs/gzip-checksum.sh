#!/usr/bin/env bash
gzip -c prose.txt | gunzip | sha256sum
