"""The units, the example configs, the installer and the Ansible role."""

import ctypes
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from edgeinfer.config.plan import ModelPlan
from edgeinfer.config.reader import read_config
from edgeinfer.models.store.catalogue import CATALOGUE
from edgeinfer.registry import Registry
from tests.support.boxes import JETPACK_6, jetson, nvidia_driver
from tests.support.commands import EDGEINFER, ROOT, cli, need, write
from tests.support.media import save


def run(*command, code=0):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("unit", ["edgeinfer.service", "edgeinfer@.service", "edgeinfer-serve.service"])
def test_systemd_finds_no_fault_in_the_unit_and_little_exposure(unit):
    path = write(unit.replace("@", "@gate"), (ROOT / "systemd" / unit).read_text()).absolute()
    assert run(need("systemd-analyze"), "verify", path) == ""
    assert (
        float(re.search(r"exposure level.*: ([\d.]+)", run("systemd-analyze", "security", "--offline=yes", path))[1])
        <= 2.5
    )


def as_systemd_reads(unit):
    """Its dump of the unit, with every other unit that it would start."""
    return run("env", "SYSTEMD_LOG_LEVEL=debug", need("systemd-analyze"), "verify", ROOT / "systemd" / unit)


def test_the_unit_admits_the_classes_of_gpus_and_cameras_and_no_others():
    wanted = "17000000.gpu 17000000.ga10b 17000000.gv11b host1x-fence drm nvidia nvidia-frontend nvidia-uvm video4linux"
    others = "mem tty misc input i2c gpiochip nvme nvme-generic rtc watchdog"
    patterns = re.findall(r"DeviceAllow: char-(\S+) rw", as_systemd_reads("edgeinfer.service"))
    fnmatch = ctypes.CDLL(None).fnmatch  # What systemd calls for each name in /proc/devices.
    names = f"{wanted} {others}".split()
    assert [n for n in names if any(fnmatch(p.encode(), n.encode(), 0) == 0 for p in patterns)] == wanted.split()


def test_nvidias_devices_are_made_outside_the_sandbox_before_the_daemon_starts():
    assert run(need("systemd-analyze"), "verify", ROOT / "systemd/edgeinfer-nvidia.service") == ""
    daemon = as_systemd_reads("edgeinfer.service")
    assert "Wants: edgeinfer-nvidia.service" in daemon
    assert "After: edgeinfer-nvidia.service" in daemon
    helper = as_systemd_reads("edgeinfer-nvidia.service")
    for line in ("Type: oneshot", "RemainAfterExit: no", "DynamicUser: no", "ProtectKernelModules: no"):
        assert line in helper
    assert "nvidia-modprobe -u -c 0" in helper


def test_the_servers_sandbox_is_the_daemons():
    daemon, server = (
        (ROOT / "systemd" / name).read_text() for name in ("edgeinfer.service", "edgeinfer-serve.service")
    )
    assert server[server.index("CapabilityBoundingSet") :] == daemon[daemon.index("CapabilityBoundingSet") :]
    allowed = [set(re.findall("(?m)^D(?:evice|ynamic).*", each)) for each in (server, daemon)]
    assert {"DynamicUser=yes", "DevicePolicy=closed"} < allowed[0] < allowed[1]


def test_the_template_differs_from_the_unit_only_in_its_names():
    plain, template = ((ROOT / "systemd" / name).read_text() for name in ("edgeinfer.service", "edgeinfer@.service"))
    assert template.replace(" for %i.yaml", "").replace("-%i", "").replace("%i.yaml", "config.yaml") == plain


@pytest.mark.parametrize(
    "path",
    [*sorted((ROOT / "deploy/configs").iterdir()), ROOT / "deploy/container/config/config.yaml"],
    ids=lambda path: path.name,
)
def test_an_example_config_is_sound(path, monkeypatch):
    monkeypatch.setenv("CAMERA_PASSWORD", "a")
    monkeypatch.setenv("MQTT_PASSWORD", "b")
    monkeypatch.setenv("CAMERA", "rtsp://camera/a")
    plan = read_config(path, Registry())
    plan.problems.raise_if_any()
    for node in plan.nodes.values():
        if isinstance(node, ModelPlan):
            labels = CATALOGUE[node.keys.model].facts.get("labels", CATALOGUE["yolox-nano"].facts["labels"])
            assert set(node.options.classes or ()) <= set(labels)


GPU = "onnxruntime-gpu[cuda,cudnn]"
JETSON_WHEEL = "onnxruntime_gpu-1.23.0-cp310-cp310-linux_aarch64.whl"


@pytest.fixture
def box(monkeypatch):
    """Runs the installer on a box of these files and programs. Its Python only notes what pip is asked for."""

    def program(name, script):
        write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def install(files, *flags, code=0, **programs):
        for name, text in files.items():
            write(f"root/{name}", text)
        for name, script in ({"modinfo": "exit 1", "nvidia_smi": "exit 9"} | programs).items():
            program(name.replace("_", "-"), script)
        return run(ROOT / "deploy/install.sh", "--root", "root", *flags, code=code)

    program(
        "python",
        f"""case "$1 $2" in
            "-m venv") mkdir -p "$3/bin"; cp "$0" "$3/bin/python"; ln -s /bin/true "$3/bin/edgeinfer" ;;
            "-m pip") echo "$@" >>"{Path("pip.log").absolute()}" ;;
            "-I -c") ;;
            *) exec "{sys.executable}" -c "import sys; sys.maxsize = ${{MAXSIZE:-sys.maxsize}}; $2" ;;
        esac""",
    )
    monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=os.pathsep)
    monkeypatch.setenv("PYTHON", str(Path("bin/python").absolute()))
    return install


def asked_of_pip():
    calls = [line.split() for line in Path("pip.log").read_text().splitlines() if "uninstall" not in line]
    Path("pip.log").unlink()
    return calls


@pytest.mark.parametrize(
    ("files", "programs", "release"),
    [
        (nvidia_driver("535.216.03"), {}, f"{GPU}<1.27"),
        (nvidia_driver("580.95.05"), {"nvidia_smi": "echo 8.9; echo 12.0"}, GPU),
        (nvidia_driver("580.95.05"), {"nvidia_smi": "echo 12.0; echo 6.1"}, f"{GPU}<1.27"),
        ({}, {"modinfo": "echo 590.48.01"}, GPU),  # Installed, and not loaded yet.
        ({}, {}, f"{GPU}<1.27"),
    ],
)
def test_the_gpu_build_suits_the_driver_and_the_cards(box, files, programs, release):
    assert release in box(files, "--gpu", "--dry-run", **programs).split()
    assert not Path("pip.log").exists()
    for flags in (["--download", "wheels"], []):
        box(files, "--gpu", *flags, **programs)
        assert release in asked_of_pip()[-1]


def test_an_upgrade_follows_the_driver(box):
    box(nvidia_driver("535.216.03"), "--gpu")
    box(nvidia_driver("580.95.05"))
    assert GPU in asked_of_pip()[-1]
    assert Path("root/etc/systemd/system/edgeinfer-nvidia.service").exists()


@pytest.mark.parametrize(
    ("files", "wheel", "is_pinned"),
    [
        (JETPACK_6, JETSON_WHEEL, True),
        ({}, JETSON_WHEEL, True),  # Another Arm box, which downloads for Jetsons.
        (jetson(38), JETSON_WHEEL.replace("310", "312"), False),
    ],
)
def test_jetpack_6_keeps_numpy_1_in_every_call_of_pip(box, files, wheel, is_pinned):
    for flags in (["--gpu", write(wheel, ""), "--download", "wheels"], ["--gpu", wheel], []):
        box(files, *flags)
        assert {"numpy<2" in call for call in asked_of_pip()} == {is_pinned}


def test_so_does_an_old_tflite_runtime_for_as_long_as_it_is_kept(box):
    wheel = "tflite_runtime-2.17.1-cp311-cp311-linux_aarch64.whl"
    assert "numpy<2" in box({}, "--dry-run", "--plugin", write(wheel, ""))
    assert "numpy<2" in box({f"opt/edgeinfer/current/plugins/{wheel}": ""}, "--dry-run")
    assert "numpy<2" not in box({}, "--dry-run", "--no-plugins")


@pytest.mark.parametrize(
    ("files", "advice"), [(JETPACK_6, "wheel for its JetPack"), (nvidia_driver("470.256.02"), "driver is 470")]
)
def test_a_gpu_that_no_build_on_pypi_suits_is_refused(box, files, advice):
    assert advice in box(files, "--gpu", code=1)
    assert not Path("root/opt").exists()


@pytest.mark.parametrize("kernel", ["armv7l", "aarch64"])
def test_a_32_bit_system_is_refused_whatever_its_kernel(box, monkeypatch, kernel):
    monkeypatch.setenv("MAXSIZE", "2**31-1")
    for flags in ([], ["--download", "wheels"], ["--dry-run"]):
        assert "Raspberry Pi OS (64-bit)" in box({}, *flags, code=1, uname=f"echo {kernel}")
    assert not Path("pip.log").exists()
    box({}, "--uninstall")


def check_the_wheel_and_the_git_url(command):
    """On the installer's environment, since a second one would take a minute more."""
    with zipfile.ZipFile(next(Path("wheels").glob("edgeinfer-*.whl"))) as wheel:
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"edgeinfer", "edgeinfer_plugins"}
    offline_demo = need("unshare"), "--map-root-user", "--net", command, "demo", "--frames", 60
    assert re.search(r"(\d\d?) garments counted in 60 frames.* carried \1 past", run(*offline_demo))
    assert "pip install '.[train]'" in run(command, "train", "photos", "--out", "run", code=1)
    pip = sys.executable, "-m", "pip", "--python", command.resolve().with_name("python")
    run(*pip, "install", "--no-deps", "--force-reinstall", f"git+{ROOT.as_uri()}")
    assert re.search(r"(\d\d?) garments counted in 60 frames.* carried \1 past", run(*offline_demo))


@pytest.mark.timeout(900)
def test_install_offline_upgrade_and_uninstall(means, monkeypatch):
    script, root = ROOT / "deploy/install.sh", Path("root").absolute()
    monkeypatch.setenv("PYTHON", sys.executable)
    monkeypatch.setenv("PIP_COMPILE", "false")
    run(script, "--download", "wheels", "--extras", "none", "--plugin", ROOT / "examples/plugin")
    plugin = next(Path("wheels").glob("edgeinfer_gauge-*.whl"))
    run(script, "--root", root, "--wheels", "wheels", "--extras", "none", "--plugin", plugin)
    command, config = root / "usr/local/bin/edgeinfer", root / "etc/edgeinfer/config.yaml"
    assert '"label":"red"' in run(command, "predict", means, save("p.png"))
    assert "pip install '.[openvino]'" in run(command, "predict", means, "p.png", "--backend", "openvino", code=78)
    assert (root / "etc/edgeinfer/secrets").stat().st_mode & 0o777 == 0o600
    assert sum(path.lstat().st_size for path in root.rglob("*")) < 600e6
    check_the_wheel_and_the_git_url(command)
    kept = [write(config, "mine"), write(root / "var/lib/private/edgeinfer/spool/a", "mine")]

    Path("empty").mkdir()
    run(script, "--root", root, "--wheels", "empty", code=1)
    run(command, "--version")
    first = command.resolve()
    run(script, "--root", root, "--wheels", "wheels")
    assert command.resolve() != first
    assert len(list(root.glob("opt/edgeinfer/venv-*"))) == 1
    assert '"alarm"' in run(command, "doctor")
    next(root.glob("opt/edgeinfer/current/plugins/*.whl")).unlink()  # As if it had been installed by hand.
    assert "would lose the plugin edgeinfer-gauge" in run(script, "--root", root, "--wheels", "wheels", code=1)

    run(script, "--root", root, "--uninstall")
    assert {path for path in root.rglob("*") if not path.is_dir()} == {*kept, config.with_name("secrets")}
    assert [path.read_text() for path in kept] == ["mine", "mine"]
    run(script, "--root", root, "--uninstall", "--purge")
    assert not any(path.is_file() for path in root.rglob("*"))


def test_the_ansible_role_rolls_a_pair_out_reloads_and_stops_at_a_bad_one(means, stranger, start):
    def roll_out(labels, config, code=0):
        bundle = Path(f"{labels[0]}/colours").absolute()
        if not bundle.exists():
            cli(
                "pack",
                means,
                "--labels",
                write("l.txt", "\n".join(labels)),
                "--picture",
                save("p.png"),
                "--out",
                bundle,
            )
        variables = {
            "edgeinfer_config": write("new.yaml", config).absolute(),
            "edgeinfer_bundle": bundle,
            "edgeinfer_folder": Path("etc").absolute(),
            "edgeinfer_command": EDGEINFER,
            "ansible_python_interpreter": sys.executable,
            "ansible_become": "false",
            "ansible_remote_tmp": Path("remote").absolute(),
        }
        playbook = Path(sys.executable).with_name("ansible-playbook"), ROOT / "deploy/ansible/rollout.yaml"
        return run(
            *playbook,
            "-i",
            "localhost,",
            "-c",
            "local",
            *(f"-e{key}={value}" for key, value in variables.items()),
            code=code,
        )

    def label():
        return daemon.wait_for_records(3)[-1]["results"]["m"]["classes"][0]["label"]

    config = "sources: {s: {type: paint, rate: 10}}\ngraph: {m: {model: models/colours}}"
    daemon = start(config.replace("models/colours", "../means.onnx"), name="etc/config")
    assert label() == "red"
    roll_out("abc", config)
    assert label() == "a"
    assert "changed=0" in roll_out("abc", config)
    assert "did you mean threshold" in roll_out("xyz", config.replace("colours", "colours, treshold: 1"), code=2)
    assert daemon.reload()["ok"]
    assert label() == "a"
