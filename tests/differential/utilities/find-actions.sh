mkdir d
echo x >d/a
echo y >'d/b c'
find d -type f -print0 | sort -z | xargs -0 cat
find d -name a -exec echo got {} \;
find d -type f -exec cat {} + | sort
find d -name a -printf '%f %s %P\n'
find d -name 'b*' -delete
