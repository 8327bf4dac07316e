# shellcheck shell=bash
# Installs what .ci/run and scripts/platforms need. Each function does nothing when its work is already done, and
# prints only to stderr, apart from the path that it promises.

die() {
    echo "$*" >&2
    exit 1
}

# Usage: need_packages DEBIAN_PACKAGE...
need_packages() {
    local as_root=() installed
    command -v apt-get >/dev/null || die "This needs Debian or Ubuntu, to install: $*"
    installed=$(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed) || true
    [ "$installed" -lt $# ] || return 0
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq >&2 &&
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2
}

need_node() {
    node --eval 'process.exit(parseInt(process.versions.node) >= 26 ? 0 : 1)' 2>/dev/null ||
        die "This needs Node.js 26 or later, from https://nodejs.org."
}

# Usage: need_dawn FOLDER
# Puts Dawn, Chrome's WebGPU library, in FOLDER/node_modules/webgpu. It carries both Tint and Microsoft's FXC.
need_dawn() {
    local version=0.6.2
    ! grep -qsF "\"version\": \"$version\"" "$1/node_modules/webgpu/package.json" || return 0
    need_node
    npm install --prefix "$1" --no-save --no-package-lock --ignore-scripts --no-audit --no-fund "webgpu@$version" >&2
}

# Prints the path of the Vulkan driver file of SwiftShader, which comes with Chrome and with Debian's Chromium.
swiftshader_driver() {
    local driver=/opt/google/chrome/vk_swiftshader_icd.json
    if [ ! -f "$driver" ]; then
        driver=/usr/lib/chromium/vk_swiftshader_icd.json
        [ -f "$driver" ] || need_packages chromium-common ||
            die "SwiftShader was not found. Ubuntu has no package for it, so install Google Chrome there."
    fi
    echo "$driver"
}

# Makes and activates target/python, with all that the tests and the checks need.
need_python() {
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || die "The tests need Python 3.11 or later."
    [ -f target/python/bin/activate ] || python3 -m venv target/python
    # shellcheck source=/dev/null
    . target/python/bin/activate
    pip install --quiet --requirement scripts/requirements.txt >&2
}
