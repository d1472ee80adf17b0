#!/bin/sh
# usage: install.sh DIR PYTHON
# Installs Node.js and the clients into DIR, once, and this checkout's wheel, each time. PYTHON needs pip.
set -eu
here=$(dirname "$(realpath "$0")")
mkdir -p "$1"
target=$(realpath "$1")
[ -d "$target/node" ] || micromamba create -y -q -p "$target/node" -c conda-forge nodejs=24 ripgrep
while read -r name package version; do
    if ! grep -qsF "\"version\": \"$version\"" "$target/$name/node_modules/$package/package.json"; then
        PATH=$target/node/bin:$PATH npm install --no-audit --no-fund --prefix "$target/$name" "$package@$version"
    fi
done <"$here/versions.txt"

# Built from a copy, so that nothing stale from build/ gets in.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tar -C "$here/../.." --exclude=./.venv --exclude=./.git --exclude=./build --exclude='*.egg-info' -c . | tar -C "$work" -x
"$2" -m pip -qq wheel --no-deps -w "$work/dist" "$work"
# The system's Python is the only one that the namespace can see.
/usr/bin/python3 -m venv --without-pip "$target/product"
"$2" -m pip -qq --python "$target/product/bin/python" uninstall --yes memorywhale
"$2" -m pip -qq --python "$target/product/bin/python" install "$work"/dist/*.whl
