# shellcheck shell=bash
# Sourced by the tests that try all OpenNMT-py's options. Each option is put in one of three classes, and the program must
# then behave that way. The test defines `observe`, which prints the results of the run that has just ended; those
# runs write their files under result/.

outcome() {
    rm -rf result
    mkdir result
    ok "${base[@]}" "$@"
    observe
}

# given COMMAND ARGUMENT...: the run that the following lines add options to. It must repeat, or any option would
# seem to change it.
given() {
    base=("$@")
    outcome >baseline
    [[ -s baseline ]] || die "ferry $* gave no results"
    outcome >repeated
    same_files baseline repeated
}

# implemented OPTION...: the results change.
implemented() {
    outcome "$@" >changed
    ! cmp -s baseline changed || die "$* changed nothing"
}

# no_effect OPTION...: the results stay the same.
no_effect() {
    outcome "$@" >changed
    cmp -s baseline changed || die "$* changed the results: $(diff baseline changed | head -n 10)"
}

# unsupported OPTION [VALUE...]: it is refused by name, as wrong usage.
unsupported() {
    refused 2 "not supported" "${base[@]}" "$@"
    holds err "${1#-}"
}

# each CLASS "OPTION VALUE"...: several options of one class, one at a time.
each() {
    local class=$1 option words
    shift
    for option in "$@"; do
        read -ra words <<<"$option"
        "$class" "${words[@]}"
    done
}
