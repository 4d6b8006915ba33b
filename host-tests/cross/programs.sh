# shellcheck shell=bash
# Builds the `fdsync` command, and starts, watches and stops programs. To be sourced.

# shellcheck source=toolchain.sh
source "$(dirname "${BASH_SOURCE[0]}")/toolchain.sh"

ROOT=$(realpath "$CROSS_FOLDER/../..")
BUILDS=$(realpath -m "${CARGO_TARGET_DIR:-$ROOT/target}")
export FDSYNC=$BUILDS/debug/fdsync
# Only a hang takes this long, however busy the machine is.
PATIENCE_SECONDS=300

# The programs that are running, by name.
declare -gA pid_of=()

# build_command [CARGO_OPTION...]: builds $FDSYNC from what `cargo test --workspace` has built.
# Naming an example turns on the features of that build. With others, most crates are built again.
build_command() (
    cd "$ROOT" && cargo build --quiet --locked --workspace --bin fdsync --example clicks "$@"
)

# start NAME COMMAND...: runs it in the background, with its output in NAME.out and NAME.err.
start() {
    # The caller may read them before the background shell has opened them.
    touch "$1.out" "$1.err"
    "${@:2}" </dev/null >"$1.out" 2>"$1.err" &
    pid_of[$1]=$!
}

# What a program has said so far.
log_of() { cat "$1.out" "$1.err"; }

is_running() { kill -0 "${pid_of[$1]}" 2>/dev/null; }
has_ended() { ! is_running "$1"; }

# await NAME COMMAND...: waits until the command succeeds, for as long as NAME runs.
await() {
    local deadline=$((SECONDS + PATIENCE_SECONDS))
    while is_running "$1" && ((SECONDS < deadline)); do
        "${@:2}" && return
        sleep 0.1
    done
    "${@:2}" || fail "waited in vain for '${*:2}'; $1 said: $(log_of "$1" | tail -n 5)"
}

# finish NAME...: waits for each to end by itself, with success.
finish() {
    local name status
    for name; do
        await "$name" has_ended "$name" || return
        status=0
        wait "${pid_of[$name]}" || status=$?
        unset "pid_of[$name]"
        ((status == 0)) || fail "$name ended with $status: $(log_of "$name" | tail -n 5)" || return
    done
}

# stop NAME...: ends each with no chance to say goodbye.
stop() {
    local name
    for name; do
        { kill -KILL "${pid_of[$name]}" && wait "${pid_of[$name]}"; } 2>/dev/null || true
        unset "pid_of[$name]"
    done
}

stop_all() { stop "${!pid_of[@]}"; }

# Prints the UDP port that a program has on 127.0.0.1. Each takes any free one, so runs never clash.
port_of() { await "$1" print_port "${pid_of[$1]}"; }

print_port() {
    local sockets address inode
    sockets=$(readlink "/proc/$1/fd/"* 2>/dev/null) || true
    while read -r _ address _ _ _ _ _ _ _ inode _; do
        if [[ $address == 0100007F:* && $sockets == *"socket:[$inode]"* ]]; then
            echo $((16#${address#*:}))
            return
        fi
    done </proc/net/udp
    return 1
}
