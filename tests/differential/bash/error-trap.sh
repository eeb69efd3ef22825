set -E; trap 'echo "err $? line $LINENO"' ERR
f() { false; echo on; }
f; false || true; (exit 2); set -e; g() { ls none; }; g
# The trap prints line numbers, so where each command stands is part of the case.
