# needs: rev
echo 'héllo' | rev
