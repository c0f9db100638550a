#!/usr/bin/env bash
# Installs, upgrades or removes edgeinfer as a service on Debian, Ubuntu or Raspberry Pi OS.
set -euo pipefail

usage() {
    cat <<'END'
Usage: install.sh [OPTION]...
  --config FILE     the first config; one that is already installed is never replaced
  --extras LIST     default: openvino,tflite on x86-64 and tflite,ncnn elsewhere; or "none"
  --gpu [WHEEL]     ONNX Runtime's GPU build for the installed driver, or a Jetson's wheel
  --cpu             back to the CPU build
  --plugin PATH     a plugin's folder or wheel; give it once for each
  --no-plugins      keep none of the plugins that are installed
  --wheels DIR      use only the wheels in DIR, with no network
  --download DIR    install nothing, and gather in DIR the wheels for a box like this one
  --uninstall       remove the program and the units; with --purge, the config and state too
  --dry-run         check the box, print what pip would be asked for, and change nothing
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
action=install root="" config="" extras="" engine="" wheels="" purge="" plugins=() keep_plugins=yes dry_run=""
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
        --dry-run) dry_run=yes ;;
        -h | --help) usage && exit 0 ;;
        *) usage >&2 && exit 2 ;;
    esac
    shift
done

home=$root/opt/edgeinfer etc=$root/etc/edgeinfer units=$root/etc/systemd/system
command=$root/usr/local/bin/edgeinfer
[[ -n $root || -n $dry_run || $action == download || $EUID == 0 ]] || fail "run it with sudo"
[[ -z $purge || $action == uninstall ]] || fail "--purge goes with --uninstall"
[[ -z $dry_run || $action != uninstall ]] || fail "--dry-run doesn't go with --uninstall"
umask 022

remembered() { cat "$home/current/$1" 2>/dev/null || echo "$2"; }
[[ $(uname -m) == x86_64 ]] && usual=openvino,tflite || usual=tflite,ncnn
extras=${extras:-$(remembered extras "$usual")}
engine=${engine:-$(remembered engine onnxruntime)}
[[ $extras == none ]] && bracket="" || bracket="[$extras]"

has_systemd() { [[ -z $root && -d /run/systemd/system ]]; }

check_python() {
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' || fail "it needs Python 3.10 or newer; name one in PYTHON"
    # Python is asked, because 32-bit Raspberry Pi OS boots a 64-bit kernel, and uname then says aarch64.
    "$python" -c 'import sys; sys.exit(sys.maxsize < 2**32)' ||
        fail "$python is 32-bit (the kernel is $(uname -m)), and the engines have no 32-bit builds. \
Install a 64-bit system, such as Raspberry Pi OS (64-bit)"
}

# Each of these prints a number, or nothing on a box that has no such thing.
jetson_release() { sed -nE '1s/^# R([0-9]+) .*/\1/p' "$root/etc/nv_tegra_release" 2>/dev/null || true; }
nvidia_driver() {
    { grep -s '^NVRM' "$root/proc/driver/nvidia/version" || modinfo --field version nvidia; } 2>/dev/null |
        grep -oE '(^| )[0-9]+\.[0-9]+' | awk 'NR == 1 { print int($1) }' || true
}
oldest_gpu() {  # Its compute capability without the point, such as 61.
    nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
        sed -nE 's/^([0-9]+)\.([0-9])$/\1\2/p' | sort -n | awk 'NR == 1' || true
}

# Sets `pins`, which every call of pip is given, and `engine_release`. An upgrade chooses them afresh.
choose_releases() {
    local jetson driver gpu
    jetson=$(jetson_release)
    pins=() engine_release=$engine
    if [[ $engine == *.whl ]]; then
        # JetPack 6 is release 36. Its wheels are built for NumPy 1, and don't say so.
        if [[ $jetson == 36 || $engine == *-cp310-linux_aarch64.whl ]]; then pins=("numpy<2"); fi
    elif [[ $engine != onnxruntime ]]; then
        [[ -z $jetson ]] || fail "this is a Jetson. Give --gpu NVIDIA's onnxruntime-gpu wheel for its JetPack"
        driver=$(nvidia_driver) gpu=$(oldest_gpu)
        ((${driver:-525} >= 525)) || fail "NVIDIA's driver is $driver, and CUDA 12 needs 525. Upgrade it, or use --cpu"
        [[ -n $driver ]] || echo "No NVIDIA driver was found, so this takes CUDA 12, which runs on 525 and newer." >&2
        # From 1.27 it is built for CUDA 13, which needs driver 580 and a Turing GPU or newer.
        if ((${driver:-0} < 580 || ${gpu:-75} < 75)); then engine_release+="<1.27"; fi
    fi
    # The runtime for an Edge TPU is given as a plugin, and before 2.18 it is built for NumPy 1 too.
    local wanted=("${plugins[@]}" ${keep_plugins:+"$home"/current/plugins/*})
    if [[ ${wanted[*]} =~ /tflite_runtime-2\.1[0-7]\.[0-9]+-cp31[0-2]- ]]; then pins=("numpy<2"); fi
}

make_venv() {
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
    "${pip[@]}" wheel --quiet --wheel-dir "$wheels" pip "$checkout$bracket" "$engine_release" "${pins[@]}" "${plugins[@]}"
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
    find "$kept" -name '*.whl' -print0 | xargs -0 --no-run-if-empty "${pip[@]}" install --quiet "$@" "${pins[@]}"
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
    "${pip[@]}" install --quiet "${from[@]}" "${package:-$checkout}$bracket" "${pins[@]}"
    install_plugins "${from[@]}"
    if [[ $engine != onnxruntime ]]; then
        "${pip[@]}" uninstall --quiet --yes onnxruntime  # The two builds overwrite each other's files.
        "${pip[@]}" install --quiet "${from[@]}" "$engine_release" "${pins[@]}" ||
            fail "$engine_release can't be installed, so nothing was changed. --wheels needs a --download from a like box"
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
        systemctl try-restart edgeinfer.service edgeinfer-serve.service 'edgeinfer@*.service'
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
        systemctl stop 'edgeinfer.servic[e]' 'edgeinfer-serve.servic[e]' 'edgeinfer@*.service'  # As patterns, they may match nothing.
    fi
    rm -rf "$home" "$command" "$units"/edgeinfer{,@,-nvidia,-serve}.service "$units"/*.wants/edgeinfer{,@*,-serve}.service
    if has_systemd; then systemctl daemon-reload; fi
    if [[ -n $purge ]]; then
        rm -rf "$etc" "$root"/var/{lib,cache}/{,private/}edgeinfer{,-*}
        echo "edgeinfer is removed, with its config and state."
    else
        echo "edgeinfer is removed. $etc and its state in $root/var/lib are kept; --purge removes those too."
    fi
}

if [[ $action != uninstall ]]; then
    check_python
    choose_releases
fi
if [[ -n $dry_run ]]; then
    echo "It would $action:"
    printf '  %s\n' "$checkout$bracket" "$engine_release" "${pins[@]}" "${plugins[@]}"
    exit
fi
case $action in
    install) install_program; install_service ;;
    download) download ;;
    uninstall) uninstall ;;
esac
