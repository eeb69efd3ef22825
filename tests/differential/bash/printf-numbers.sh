printf '%d %+d %05d %x %#x %o %u %d\n' -3 4 -5 255 255 8 9 "'A"
printf '%.2f %.2f %.1f %.0f %8.3f %e %g %g\n' 2.675 1.005 0.25 2.5 3.14159 1234.5 0.00001 1e6
printf '%d\n' 1x
echo $?
