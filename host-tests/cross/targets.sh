# shellcheck shell=bash
# The targets of the proof, and the build folder that its scripts share. To be sourced.

# shellcheck source=toolchain.sh
source "$(dirname "${BASH_SOURCE[0]}")/toolchain.sh"

HOSTED_NAMES=(x86_64 x86_64-debug i686 aarch64 armv7 powerpc wasm32)
ALL_NAMES=("${HOSTED_NAMES[@]}" thumbv7em thumbv6m riscv32imac)

declare -gA TRIPLES=(
    [x86_64]=x86_64-unknown-linux-gnu
    [x86_64-debug]=x86_64-unknown-linux-gnu
    [i686]=i686-unknown-linux-gnu
    [aarch64]=aarch64-unknown-linux-gnu
    [armv7]=armv7-unknown-linux-gnueabihf
    [powerpc]=powerpc-unknown-linux-gnu
    [wasm32]=wasm32-unknown-unknown
    [thumbv7em]=thumbv7em-none-eabihf
    [thumbv6m]=thumbv6m-none-eabi
    [riscv32imac]=riscv32imac-unknown-none-elf
)

# in_cached_build COMMAND...: runs it with cargo building in the cache, which outlives a clone.
in_cached_build() {
    CARGO_TARGET_DIR=$CROSS_CACHE/target with_lock target claim_build_folder_for "$@"
}

# Cargo goes by file times, so it could take another checkout's crates for this one's.
claim_build_folder_for() {
    local owner=$CARGO_TARGET_DIR/checkout
    if [[ ! -e $owner || $(<"$owner") != "$CROSS_FOLDER" ]]; then
        rm -rf "$CARGO_TARGET_DIR"/{,*/}{debug,release}/.fingerprint/fdsync-*
        mkdir -p "$CARGO_TARGET_DIR" && echo "$CROSS_FOLDER" >"$owner" || return
    fi
    "$@"
}
