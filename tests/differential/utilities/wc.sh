printf 'é b\nc\n' >f
wc f
wc -l <f
wc <f
cat f | wc
wc -m f
wc -c f f
wc -L f
