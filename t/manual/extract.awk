# Turns the examples of a manual page, or of the README, into a shell script.  Command N writes to
# $RESULTS/N.got; its text goes to N.command, and the output that the page shows to N.want.

function unescape(line,    done, name) {
    done = ""
    while (match(line, /\\(\(..|.)/)) {
        name = substr(line, RSTART + 1, RLENGTH - 1)
        if (!(name in escapes)) {
            print FILENAME ":" FNR ": unknown escape \\" name " in an example" >"/dev/stderr"
            exit 1
        }
        done = done substr(line, 1, RSTART - 1) escapes[name]
        line = substr(line, RSTART + RLENGTH)
    }
    return done line
}

function end_example() {
    if (want != "")
        close(want)
    want = ""
}

function add_command(line) {
    print line
    print line >command
    if (terminator != "" && line == terminator)
        terminator = ""
    else if (terminator == "" && match(line, /<<'?[A-Z]+/)) {
        terminator = substr(line, RSTART, RLENGTH)
        gsub(/[<']/, "", terminator)
    }
    continued = terminator != "" || line ~ /[|\\]$/
    if (!continued) {
        print "} >\"$RESULTS/" number ".got\" 2>&1"
        close(command)
    }
}

function take(line) {
    if (continued) {
        add_command(line)
    } else if (line ~ /^\$ /) {
        end_example()
        number = sprintf("%03d", ++count)
        command = results "/" number ".command"
        want = results "/" number ".want"
        printf "" >want
        print "{"
        add_command(substr(line, 3))
    } else if (want != "") {
        print line >want
    }
}

BEGIN {
    escapes["e"] = escapes["(rs"] = "\\"
    escapes["&"] = ""
    escapes["-"] = "-"
    escapes["(aq"] = "'"
    escapes["(dq"] = "\""
    escapes["(ga"] = "`"
    escapes["(ha"] = "^"
    escapes["(ti"] = "~"
}

# The README's examples are indented by four spaces, and may hold blank lines.
FILENAME ~ /README$/ {
    if (/^    / || /^$/)
        take(substr($0, 5))
    else
        end_example()
    next
}

/^\.Bd .*-literal/ { literal = 1; next }
/^\.Ed/ { literal = 0; end_example(); next }
literal && (want != "" || /^\$ /) { take(unescape($0)) }
