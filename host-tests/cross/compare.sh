# shellcheck shell=bash
# Reads and compares logs. `== check` opens a check, and the lines after it are `place: value`.

# The checks of a log, in order.
checks_in() { sed -n 's/^== //p' "$1"; }

# lines_of CHECK LOG
lines_of() { awk -v opening="== $1" '/^== /{ inside = $0 == opening; next } inside' "$2"; }

# first_difference EXPECTED ACTUAL: prints nothing if the files are equal, and otherwise three
# lines: the place of the first line that differs, and that line of each file.
first_difference() {
    awk -v expected="$1" -v actual="$2" 'BEGIN {
        do {
            has_want = (getline want <expected) > 0
            has_got = (getline got <actual) > 0
        } while (has_want && has_got && want "" == got "")
        if (!has_want && !has_got) exit
        place = has_want ? want : got
        sub(/: .*/, "", place)
        print place "\n" (has_want ? want : "nothing") "\n" (has_got ? got : "nothing")
    }'
}
