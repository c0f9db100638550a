#!/usr/bin/env bash
# Installs, upgrades or removes edgeinfer as a service on Debian, Ubuntu or Raspberry Pi OS.
set -euo pipefail

usage() {
    cat <<'END'
Usage: install.sh [OPTION]...
  --config FILE     the first config; one that is already installed is never replaced
  --extras LIST     default: openvino,tflite on x86-64 and tflite elsewhere; "none" for neither
  --gpu [WHEEL]     ONNX Runtime's GPU build, or a Jetson's wheel, in place of the CPU one
  --cpu             back to the CPU build
  --plugin PATH     a plugin's folder or wheel; give it once for each
  --no-plugins      keep none of the plugins that are installed
  --wheels DIR      use only the wheels in DIR, with no network
  --download DIR    install nothing, and gather in DIR the wheels for a box like this one
  --uninstall       remove the program and the units; with --purge, the config and state too
  --root DIR        work under DIR in place of /, and leave systemd alone
An upgrade keeps the --extras, --gpu and plugins of the install before it.
END
}

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

checkout=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-/usr/bin/python3}  # The service can't see into home folders, where pyenv's would be.
action=install root="" config="" extras="" engine="" wheels="" purge="" plugins=() keep_plugins=yes
while (($#)); do
    case $1 in
        --config | --wheels | --download | --root | --extras | --plugin) (($# > 1)) || fail "$1 needs a value" ;;&
        --config) config=$(realpath -e "$2") && shift ;;
        --wheels) wheels=$(realpath -e "$2") && shift ;;
        --download) action=download wheels=$(realpath -m "$2") && shift ;;
        --root) root=$(realpath -m "$2") && shift ;;
        --extras) extras=$2 && shift ;;
        --gpu)
            engine="onnxruntime-gpu[cuda,cudnn]"
            if [[ ${2:--} != -* ]]; then engine=$(realpath -e "$2") && shift; fi
            ;;
        --plugin) plugins+=("$(realpath -e "$2")") && shift ;;
        --no-plugins) keep_plugins="" ;;
        --cpu) engine=onnxruntime ;;
        --uninstall) action=uninstall ;;
        --purge) purge=yes ;;
        -h | --help) usage && exit 0 ;;
        *) usage >&2 && exit 2 ;;
    esac
    shift
done

home=$root/opt/edgeinfer etc=$root/etc/edgeinfer units=$root/etc/systemd/system
command=$root/usr/local/bin/edgeinfer
[[ -n $root || $action == download || $EUID == 0 ]] || fail "run it with sudo"
[[ -z $purge || $action == uninstall ]] || fail "--purge goes with --uninstall"
umask 022

remembered() { cat "$home/current/$1" 2>/dev/null || echo "$2"; }
[[ $(uname -m) == x86_64 ]] && usual=openvino,tflite || usual=tflite
extras=${extras:-$(remembered extras "$usual")}
engine=${engine:-$(remembered engine onnxruntime)}
[[ $extras == none ]] && bracket="" || bracket="[$extras]"

has_systemd() { [[ -z $root && -d /run/systemd/system ]]; }

make_venv() {
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' || fail "it needs Python 3.10 or newer; name one in PYTHON"
    if [[ $action == install && -n $wheels ]]; then
        # Debian leaves pip out of a bare Python, but pip can run from its own wheel.
        local pips=("$wheels"/pip-*.whl)
        [[ -e ${pips[-1]} ]] || "$python" -c 'import ensurepip' || fail "$wheels has no pip; fill it with --download"
        if [[ -e ${pips[-1]} ]]; then
            "$python" -m venv --without-pip "$1"
            pip=("$1/bin/python" "${pips[-1]}/pip")
            return
        fi
    fi
    "$python" -c 'import ensurepip' 2>/dev/null || { apt-get update -qq && apt-get install -y -qq python3-venv; }
    "$python" -m venv "$1"
    pip=("$1/bin/python" -m pip)
}

download() {
    staging=$(mktemp -d)
    trap 'rm -rf "$staging"' EXIT
    make_venv "$staging"
    "${pip[@]}" wheel --quiet --wheel-dir "$wheels" pip "$checkout$bracket" "$engine" "${plugins[@]}"
    local gpu=""
    [[ $engine == onnxruntime ]] || gpu=" --gpu"
    [[ $engine != *.whl ]] || gpu+=" DIR/$(basename "$engine")"
    echo "Copy $wheels and this checkout to the box, and there run: deploy/install.sh --wheels DIR --extras $extras$gpu"
    ((${#plugins[@]} == 0)) || echo "Add --plugin with each plugin's wheel, which is in DIR too."
}

plugins_in() {
    "$1/bin/python" -I -c 'from importlib.metadata import entry_points
print(*sorted({each.dist.name for each in entry_points(group="edgeinfer")}), sep="\n")'
}

# Each venv keeps its plugins' wheels, for the next one. Arguments go to pip.
install_plugins() {
    local kept=$staging/plugins plugin wheel lost
    mkdir "$kept"
    if [[ -n $keep_plugins && -d $home/current/plugins ]]; then cp -r "$home/current/plugins/." "$kept"; fi
    for plugin in "${plugins[@]}"; do
        "${pip[@]}" wheel --quiet --no-deps "$@" --wheel-dir "$staging/built" "$plugin"
        wheel=$(basename "$staging"/built/*.whl)
        rm -f "$kept/${wheel%%-*}"-*.whl  # Its other versions.
        mv "$staging/built/$wheel" "$kept"
    done
    find "$kept" -name '*.whl' -print0 | xargs -0 --no-run-if-empty "${pip[@]}" install --quiet "$@"
    if [[ -n $keep_plugins && -x $home/current/bin/python ]]; then
        lost=$(plugins_in "$home/current" | grep -vxFf <(plugins_in "$staging") | xargs) || true
        [[ -z $lost ]] || fail "this would lose the plugin $lost, so nothing was changed. Add --plugin PATH, or --no-plugins"
    fi
}

# Into a new folder, which takes the old one's place only once it works.
install_program() {
    mkdir -p "$home" "$(dirname "$command")"
    staging=$(mktemp -d "$home/venv-XXXXXX")
    trap 'rm -rf "$staging"' EXIT
    chmod 755 "$staging"
    make_venv "$staging"
    local package=$checkout from=()
    if [[ -n $wheels ]]; then
        from=(--no-index --find-links "$wheels")
        package=$(find "$wheels" -name 'edgeinfer-*.whl' | sort --version-sort | tail -n 1)
    fi
    "${pip[@]}" install --quiet "${from[@]}" "${package:-$checkout}$bracket"
    install_plugins "${from[@]}"
    if [[ $engine != onnxruntime ]]; then
        "${pip[@]}" uninstall --quiet --yes onnxruntime  # The two builds overwrite each other's files.
        "${pip[@]}" install --quiet "${from[@]}" "$engine"
    fi
    "$staging/bin/edgeinfer" doctor >&2 || fail "the new install doesn't work, so nothing was changed"
    if [[ $engine == *.whl ]]; then
        cp "$engine" "$staging/"
        engine=$home/current/$(basename "$engine")
    fi
    echo "$extras" >"$staging/extras"
    echo "$engine" >"$staging/engine"
    sync --file-system "$staging"
    trap - EXIT
    ln -sfn "$(basename "$staging")" "$home/next"
    mv -T "$home/next" "$home/current"
    ln -sfn "$home/current/bin/edgeinfer" "$command"
}

install_service() {
    mkdir -p "$etc/models" "$units"
    install -m 644 "$checkout"/systemd/*.service "$units/"
    [[ -e $etc/secrets ]] || install -m 600 /dev/null "$etc/secrets"
    local start=yes
    if [[ ! -e $etc/config.yaml ]]; then
        install -m 644 "${config:-$checkout/deploy/configs/first.yaml}" "$etc/config.yaml"
        start=$config
    elif [[ -n $config ]] && ! cmp -s "$config" "$etc/config.yaml"; then
        config=""
        echo "$etc/config.yaml is kept as it is. To replace it, copy yours over it and reload."
    fi
    if has_systemd; then
        for group in video render; do getent group $group >/dev/null || groupadd --system $group; done
        systemctl daemon-reload
        systemctl try-restart edgeinfer.service 'edgeinfer@*.service'
        if [[ -n $config && -n $start ]] && ! systemctl enable --now edgeinfer.service; then
            journalctl --unit edgeinfer.service --lines 8 --no-pager --output cat >&2
            fail "it is installed, and its config is refused. The service can't see /home, so keep models in $etc/models, \
and passwords in $etc/secrets. Mend $etc/config.yaml, and run: systemctl restart edgeinfer"
        fi
    fi
    find "$home" -maxdepth 1 -name 'venv-*' ! -name "$(readlink "$home/current")" -exec rm -rf {} +
    echo "edgeinfer is installed. Its config is $etc/config.yaml."
    [[ -n $start ]] || echo "Edit that, or write one with \`edgeinfer init\`. Then run: systemctl enable --now edgeinfer"
}

uninstall() {
    if has_systemd; then
        systemctl stop 'edgeinfer.servic[e]' 'edgeinfer@*.service'  # As patterns, they may match nothing.
    fi
    rm -rf "$home" "$command" "$units"/edgeinfer{,@}.service "$units"/*.wants/edgeinfer{,@*}.service
    if has_systemd; then systemctl daemon-reload; fi
    if [[ -n $purge ]]; then
        rm -rf "$etc" "$root"/var/{lib,cache}/{,private/}edgeinfer{,-*}
        echo "edgeinfer is removed, with its config and state."
    else
        echo "edgeinfer is removed. $etc and its state in $root/var/lib are kept; --purge removes those too."
    fi
}

case $action in
    install) install_program; install_service ;;
    download) download ;;
    uninstall) uninstall ;;
esac
