echo kept >file
mkdir folder
cat file/ || echo "cat refused"
echo new >missing/ || echo "redirection refused"
mv file missing/ || echo "mv refused"
cp file missing/ || echo "cp refused"
rm file/ || echo "rm refused"
cp file folder/ && cp -r folder/ copy/ && mv copy/ moved/ && cp -r folder/. dotted/
find . | sort
rm -r moved/ && ls
