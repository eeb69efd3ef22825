date -u -d @86400
date -d '2024-01-31 +1 day' +%F
date -d '2024-03-01 12:30:05' '+%s %j %a %b %-d %H:%M:%S %Z %z %y %e %%'
date -d '2024-02-29T10:00:00Z' -Iseconds
TZ=Asia/Tokyo date -d @0 '+%H %Z'
date -d '2024-03-10 7 days ago' +%D
date -d nonsense
echo $?
