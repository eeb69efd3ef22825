down() { (($1)) && down $(($1-1)) || echo bottom; }
down 900
fact() { (($1<2)) && echo 1 || echo $(($1*$(fact $(($1-1))))); }
fact 20
