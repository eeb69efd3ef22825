echo 'Hello,  World 42' >f
tr a-z A-Z <f
tr -d '[:digit:],' <f
tr -s ' ' <f
tr -cs '[:alpha:]' '\n' <f
tr '[:upper:]' '[:lower:]' <f
tr -c 'a-z\n' - <f
tr '\040' _ <f
