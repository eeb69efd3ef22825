# needs: hexdump
{
  echo 'hello, world'
  head -c 60 /dev/zero
} | hexdump -C
