PYTHONIOENCODING=ascii:replace python3 -c 'print("né")'
PYTHONIOENCODING=ascii:replace python3 -E -c 'print("né")'
printf '\xe9' | PYTHONIOENCODING=latin-1 python3 -c 'print(ord(input()))'
PYTHONWARNINGS=error python3 -c 'import warnings; warnings.warn("x")' 2>/dev/null; echo $?
PYTHONOPTIMIZE=1 python3 -c 'assert False; print(__debug__)'
python3 -OO -c 'def f(): "text"
print(f.__doc__)'
python3 -X int_max_str_digits=0 -c 'print(len(str(10 ** 5000)))'
