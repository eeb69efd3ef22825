# needs: zip
mkdir d
echo x >d/f
zip -qr a.zip d
unzip -Z1 a.zip
unzip -p a.zip d/f
unzip -q a.zip -d o
rm a.zip
