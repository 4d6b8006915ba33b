# shellcheck shell=bash
# Builds the demo into dist/. For `serve` and `check` to source.

WEB=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
# shellcheck source=../../host-tests/cross/programs.sh
source "$WEB/../../host-tests/cross/programs.sh"
cd "$WEB" || return

WASM=wasm32-unknown-unknown

# The command must be of the same version as the crate.
need_wasm_bindgen() {
    local version
    version=$(grep -A 1 '^name = "wasm-bindgen"$' ../../Cargo.lock | sed -n 's/version = "\(.*\)"/\1/p')
    [[ $("$CROSS_CACHE/tools/bin/wasm-bindgen" --version 2>&1) == "wasm-bindgen $version" ]] && return
    echo "Building wasm-bindgen $version, once" >&2
    # Not --locked: its lock file may name a release that is too new for a registry's mirror.
    cargo install --quiet --debug --root "$CROSS_CACHE/tools" --no-default-features \
        --bin wasm-bindgen "wasm-bindgen-cli@$version"
}

# bind MODULE FOLDER: writes a release build of wasm there, with its script and its types.
bind() {
    "$CROSS_CACHE/tools/bin/wasm-bindgen" --target web --remove-name-section --out-dir "$2" \
        "$BUILDS/$WASM/release/$1.wasm"
}

build_demo() {
    need_tools "$WASM"
    with_lock wasm-bindgen need_wasm_bindgen
    command -v npm >/dev/null || apt_install npm
    [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --silent

    build_command
    cross_cargo "$WASM" build --locked --release -p fdsync-web-demo -p fdsync-web --lib --examples
    bind fdsync_web_demo demo/wasm
    rm -rf dist
    npx --no -- tsc
    cp -r demo/wasm demo/page/{index.html,style.css} dist
}
