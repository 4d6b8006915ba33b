# shellcheck shell=bash
# Builds, boots and watches the images. For `check` and `screenshot` to source.

FIRMWARE=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
ROOT=$(realpath "$FIRMWARE/../..")
# shellcheck source=../../host-tests/cross/toolchain.sh
source "$ROOT/host-tests/cross/toolchain.sh"

CORTEX=thumbv7em-none-eabihf
IMAGES=${CARGO_TARGET_DIR:-$FIRMWARE/target}/$CORTEX/release
# Only a hang takes this long, however busy the machine is.
PATIENCE_SECONDS=300

# The processes that are running, and the image of each device, by name.
declare -gA pid_of=() image_of=()

firmware_cargo() (cd "$FIRMWARE" && cross_cargo "$CORTEX" "$1" --quiet --locked "${@:2}")

# start NAME COMMAND...: runs it in the background, with its output in NAME.out and NAME.err.
start() {
    # The caller may read them before the background shell has opened them.
    touch "$1.out" "$1.err"
    "${@:2}" </dev/null >"$1.out" 2>"$1.err" &
    pid_of[$1]=$!
}

# boot NAME IMAGE PARAMETERS QEMU_OPTION...: starts a device, whose hash log is NAME.hashes.
boot() {
    image_of[$1]=$IMAGES/$2
    start "$1" qemu-system-arm -M mps2-an386 -display none -monitor none \
        -semihosting-config enable=on,target=native -kernel "$IMAGES/$2" \
        -append "hash-log=$1.hashes $3" "${@:4}"
}

# boot_serial_pair HOST GUEST KEY PARAMETERS [GUEST_PARAMETERS]: two devices and a cable of pipes.
boot_serial_pair() {
    mkfifo "$1.line.in" "$1.line.out"
    ln -s "$1.line.in" "$2.line.out"
    ln -s "$1.line.out" "$2.line.in"
    local shared="key=$3 room=cable $4"
    # The UART holds one byte. A multiplexer buffers for it, here with no escape character.
    local line=(-nic "user,restrict=on,ipv6=off" -echr 256 -serial chardev:line -chardev)
    boot "$1" serial "$shared user=ann bot=1 hosts=true" "${line[@]}" "pipe,id=line,mux=on,path=$1.line"
    boot "$2" serial "$shared user=bob bot=2 ${5-}" "${line[@]}" "pipe,id=line,mux=on,path=$2.line"
}

random_key() { od -An -v -N32 -tx1 /dev/urandom | tr -d ' \n'; }

# What a process has said so far.
log_of() {
    if [[ -v image_of[$1] ]]; then defmt-print -e "${image_of[$1]}" <"$1.out"; else cat "$1.out"; fi
    cat "$1.err"
}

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

# Prints the UDP port that a process has on 127.0.0.1. Each takes any free one, so runs never clash.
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
