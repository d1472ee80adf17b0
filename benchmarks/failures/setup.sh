# What scenarios may call in `setup`. Nothing here is recorded.

# publish FORGE
publish() {
    [ -d .git ] || git init -q --template=
    git add -A
    git commit -q --allow-empty -m "Work on ${PWD##*/}"
    if ! git remote get-url origin >/dev/null 2>&1; then
        git init -q --bare --template= ~/remotes/"${PWD##*/}".git
        git remote add origin "$1${PWD##*/}.git"
    fi
    git push -qfu origin main
}

# teammate BRANCH FILE TEXT: somebody else pushes a commit.
teammate() (
    clone=$(mktemp -d)
    git clone -q "$(git remote get-url origin)" "$clone"
    cd "$clone"
    echo "$3" >>"$2"
    git add -A
    git commit -qm "Update $2"
    git push -q origin "HEAD:refs/heads/$1"
)

# Borrowing pip saves the seconds that installing it would take.
venv() {
    python3 -m venv --without-pip .venv
    ln -s "$(python3 -c 'import pip; print(pip.__path__[0])')" .venv/lib/python3*/site-packages/
    printf '#!%s\nimport sys\nfrom pip._internal.cli.main import main\nsys.exit(main())\n' \
        "$PWD/.venv/bin/python" >.venv/bin/pip
    chmod +x .venv/bin/pip
}

# wheel PROJECT VERSION MODULE [SOURCE] [METADATA]: a stand-in for a published package.
wheel() (
    cd "$(mktemp -d)"
    info=$1-$2.dist-info
    mkdir -p "$info" "$3" ~/wheels
    echo "${4-}" >"$3/__init__.py"
    printf 'Metadata-Version: 2.1\nName: %s\nVersion: %s\n%s\n' "$1" "$2" "${5-}" >"$info/METADATA"
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >"$info/WHEEL"
    printf '%s,,\n' "$3/__init__.py" "$info"/{METADATA,WHEEL,RECORD} >"$info/RECORD"
    python3 -m zipfile -c made.zip "$info" "$3"
    mv made.zip ~/wheels/"$1-$2-py3-none-any.whl"
)

# tarball PACKAGE VERSION [MORE JSON]: the same for npm, in vendor/.
tarball() {
    local made=$(mktemp -d)
    mkdir -p "$made/package" vendor
    echo "{\"name\": \"$1\", \"version\": \"$2\"${3-}}" >"$made/package/package.json"
    printf '#!/usr/bin/env node\nmodule.exports = {};\n' >"$made/package/index.js"
    tar -czf "vendor/$1-$2.tgz" -C "$made" package
}

# aptroot PACKAGE[:DEPENDENCY]...: directories and an archive of the project's own, for APT_CONFIG=.apt/conf.
aptroot() {
    mkdir -p .apt/{archive,etc/apt/{apt.conf,preferences,sources.list}.d,var/{lib/apt/lists,cache/apt/archives}/partial}
    touch .apt/status
    printf 'Dir "%s";\nDir::State::status "%s/status";\n' "$PWD/.apt" "$PWD/.apt" >.apt/conf
    printf 'APT::Sandbox::User "%s";\nAPT::Get::Simulate "true";\n' "$(id -un)" >>.apt/conf
    echo "deb [trusted=yes] file:$PWD/.apt/archive ./" >.apt/etc/apt/sources.list
    for package; do
        printf 'Package: %s\nVersion: 1.0\nArchitecture: all\nFilename: none.deb\nSize: 1\n' "${package%%:*}"
        [[ $package != *:* ]] || echo "Depends: ${package#*:}"
        echo
    done >.apt/archive/Packages
}
