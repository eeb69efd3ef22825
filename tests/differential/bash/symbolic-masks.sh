umask u=rwx,g=rx,o=; umask; umask -S; umask -p
umask g+w; umask
mkdir -p made/deep; touch file; chmod g=u,+x file
stat -c '%a %n' made made/deep file
