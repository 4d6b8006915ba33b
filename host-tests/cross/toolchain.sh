# shellcheck shell=bash
# Tools for building and running on other targets. Source this file from bash, then call:
#
#   need_tools [TARGET...]           install what these targets lack; with none, all that are run
#   cross_cargo TARGET COMMAND ...   cargo for that target, with its linker and runner set
#
# cross_cargo gives up after $CROSS_TIME_LIMIT seconds, if that is set.
# Whatever is built or fetched goes under $CROSS_CACHE. rustup is never changed.

CROSS_CACHE=${FDSYNC_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/fdsync}
CROSS_FOLDER=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
PATH=$PATH:$CROSS_CACHE/tools/bin

# Linux targets, as: the prefix of the GNU tools, Debian's architecture, QEMU's program.
declare -gA LINUX_TARGETS=(
    [i686-unknown-linux-gnu]="i686-linux-gnu i386 qemu-i386"
    [aarch64-unknown-linux-gnu]="aarch64-linux-gnu arm64 qemu-aarch64"
    [armv7-unknown-linux-gnueabihf]="arm-linux-gnueabihf armhf qemu-arm"
    [powerpc-unknown-linux-gnu]="powerpc-linux-gnu powerpc qemu-ppc"
)

# A Cortex-M4 board that prints and exits through semihosting. Append `-kernel IMAGE`.
QEMU_BOARD=(qemu-system-arm -M mps2-an386 -display none -monitor none -serial none
    -semihosting-config "enable=on,target=native")

# Says what went wrong, and fails.
fail() {
    echo "error: $*" >&2
    return 1
}

# with_lock NAME COMMAND...: runs the command while no other caller holds that name.
with_lock() {
    mkdir -p "$CROSS_CACHE/locks" || return
    (flock 9 && "${@:2}") 9>"$CROSS_CACHE/locks/$1"
}

need_tools() {
    (($#)) || set -- "${!LINUX_TARGETS[@]}" wasm32-unknown-unknown thumbv7em-none-eabihf
    with_lock packages install_packages "$@" || return
    local target
    for target; do
        has_standard_library "$target" || rust_source >/dev/null || return
        if [[ $target == thumbv7em-* ]]; then with_lock defmt-print install_defmt_print || return; fi
    done
}

# The body is a subshell, so that the caller's environment stays as it was.
cross_cargo() (
    local target=$1 command=$2 settings=() sysroot prefix qemu
    # Flags meant for the host would replace the target's own, the sysroot among them.
    unset RUSTFLAGS CARGO_ENCODED_RUSTFLAGS
    if ! has_standard_library "$target"; then
        sysroot=$CROSS_CACHE/sysroot-$(rust_version)
        with_lock "sysroot-$target" build_standard_library "$target" "$sysroot" || return
        settings+=(--config "target.$target.rustflags=['--sysroot', '$sysroot']")
    fi
    if [[ -v LINUX_TARGETS[$target] ]]; then
        read -r prefix _ qemu <<<"${LINUX_TARGETS[$target]}"
        settings+=(--config "target.$target.linker='$prefix-gcc'")
        settings+=(--config "target.$target.runner='$qemu -L /usr/$prefix'")
    elif [[ $target == thumb* ]]; then
        settings+=(--config "target.$target.runner='${QEMU_BOARD[*]} -kernel'")
    elif [[ $target == riscv32* ]]; then
        settings+=(--config "target.$target.runner='qemu-riscv32'")
    elif [[ $target == wasm32-* ]]; then
        settings+=(--config "target.$target.runner=['node', '$CROSS_FOLDER/wasm-runner.mjs']")
    fi
    ${CROSS_TIME_LIMIT:+timeout --foreground "$CROSS_TIME_LIMIT"} \
        cargo "$command" --target "$target" "${settings[@]}" "${@:3}"
)

# Prints the Debian packages that the targets need and this machine lacks.
missing_packages() {
    local target prefix architecture qemu
    command -v cc >/dev/null || echo gcc libc6-dev
    for target; do
        if [[ -v LINUX_TARGETS[$target] ]]; then
            read -r prefix architecture qemu <<<"${LINUX_TARGETS[$target]}"
            command -v "$qemu" >/dev/null || echo qemu-user
            command -v "$prefix-gcc" >/dev/null || echo "gcc-$prefix"
            [[ -e /usr/$prefix/lib/libc.so ]] || echo "libc6-dev-$architecture-cross"
        elif [[ $target == thumb* ]]; then
            command -v qemu-system-arm >/dev/null || echo qemu-system-arm
        elif [[ $target == riscv32* ]]; then
            command -v qemu-riscv32 >/dev/null || echo qemu-user
        elif [[ $target == wasm32-* ]]; then
            command -v node >/dev/null || echo nodejs
        elif [[ $target == x86_64-pc-windows-gnu ]]; then
            command -v x86_64-w64-mingw32-gcc >/dev/null || echo gcc-mingw-w64-x86-64-win32
        fi
    done | sort -u
}

# apt_install PACKAGE...
apt_install() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    echo "Installing $*" >&2
    { "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends "$@"; } >/dev/null
}

install_packages() {
    local packages
    read -ra packages <<<"$(missing_packages "$@" | xargs)"
    ((${#packages[@]})) || return 0
    apt_install "${packages[@]}"
    [[ -z $(missing_packages "$@") ]] ||
        fail "could not install these Debian packages: $(missing_packages "$@" | xargs)"
}

install_defmt_print() {
    command -v defmt-print >/dev/null && return
    echo "Building defmt-print" >&2
    cargo install --quiet --locked --debug --root "$CROSS_CACHE/tools" defmt-print@^1 ||
        fail "could not install defmt-print"
}

rust_version() { rustc --version | cut -d' ' -f2; }

has_standard_library() { [[ -d $(rustc --print target-libdir --target "$1") ]]; }

# Prints the folder of the standard library's source, which it fetches if rustup has none.
rust_source() {
    local library=lib/rustlib/src/rust/library prefix
    prefix=$(rustc --print sysroot)
    if [[ ! -d $prefix/$library ]]; then
        prefix=$CROSS_CACHE/rust-src-$(rust_version)
        with_lock rust-src fetch_rust_source "$prefix" >&2 || return
    fi
    echo "$prefix/$library"
}

fetch_rust_source() {
    [[ -e $1/complete ]] && return
    echo "Fetching the source of the standard library"
    rm -rf "$1"
    if micromamba create -q -y -p "$1" -c conda-forge --no-deps "rust-src=$(rust_version)"; then
        touch "$1/complete"
    else
        fail "no standard library to build with: run 'rustup component add rust-src'," \
            "or 'rustup target add' for each target, or install micromamba"
    fi
}

# build_standard_library TARGET SYSROOT. Only this step uses unstable features of cargo.
build_standard_library() {
    local target=$1 destination=$2/lib/rustlib/$1 work=$2/build-$1 crates=std,panic_abort,test source
    [[ -d $destination ]] && return
    source=$(rust_source) || return
    [[ $target == *-none* ]] && crates=core,alloc
    echo "Building the standard library for $target, once" >&2
    mkdir -p "$work/src" "$work/staged/lib" "$2/lib/rustlib"
    printf '[package]\nname = "empty"\nedition = "2024"\n[workspace]\n' >"$work/Cargo.toml"
    echo '#![no_std]' >"$work/src/lib.rs"
    RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$source \
        RUSTFLAGS="-Zforce-unstable-if-unmarked -Cembed-bitcode=yes" \
        cargo build --quiet --release --manifest-path "$work/Cargo.toml" --target "$target" \
        --target-dir "$work/target" -Zbuild-std="$crates" >&2 ||
        fail "could not build the standard library for $target" || return
    rm -f "$work/target/$target"/release/deps/libempty-*
    # The folder appears in one rename, so an interrupted build never passes for a finished one.
    cp "$work/target/$target"/release/deps/*.{rlib,rmeta} "$work/staged/lib" &&
        mv "$work/staged" "$destination" && rm -rf "$work"
}
