text='Zoë “quoted” – 雨 €5'
for encoding in UTF-16 UTF-16BE UTF-32LE GB18030; do
  echo "$text" | iconv -t "$encoding" | tee encoded | od -An -tx1
  iconv -f "$encoding" -t UTF-8 encoded
done
printf '\x80\xe9\n' | iconv -f latin1 | od -An -tx1
printf '\x80\xe9\n' | iconv -f CP1252
echo 雨です | iconv -t SHIFT_JIS | iconv -f SJIS -t EUC-JP | od -An -tx1
echo "$text" | iconv -t ASCII//TRANSLIT
echo "$text" | iconv -c -t ASCII
echo "$text" | iconv -t ISO-8859-1; echo " $?"
printf 'ok\xffrest' | iconv -f UTF-8 -t UTF-8; echo " $?"
