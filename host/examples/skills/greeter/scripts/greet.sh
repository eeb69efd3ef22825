#!/usr/bin/env bash
echo "Hello, ${USER_NAME:?the host did not say who the user is}."
