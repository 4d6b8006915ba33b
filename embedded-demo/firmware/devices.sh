# shellcheck shell=bash
# Builds, boots and watches the images. For `check` and `screenshot` to source.

FIRMWARE=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
# shellcheck source=../../host-tests/cross/programs.sh
source "$FIRMWARE/../../host-tests/cross/programs.sh"

CORTEX=thumbv7em-none-eabihf
IMAGES=${CARGO_TARGET_DIR:-$FIRMWARE/target}/$CORTEX/release

# The image of each device, by name.
declare -gA image_of=()

firmware_cargo() (cd "$FIRMWARE" && cross_cargo "$CORTEX" "$1" --quiet --locked "${@:2}")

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

# Takes the place of that in programs.sh, since a device's log needs decoding.
log_of() {
    if [[ -v image_of[$1] ]]; then defmt-print -e "${image_of[$1]}" <"$1.out"; else cat "$1.out"; fi
    cat "$1.err"
}
