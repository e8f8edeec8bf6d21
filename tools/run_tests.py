"""Installs whatever the tests need, and runs them. Arguments go to pytest."""

import shutil
import sys

from environment import apt_install, has_apt, pip_install, program, restore_gpu_runtime, run

# Each has a Debian package of the same name.
HOSTS = ("blender", "melt", "mpv")  # The plug-ins' tests skip without them.
BROWSERS = ("chromium", "firefox-esr")
PROGRAMS = (*BROWSERS, "espeak-ng", "ffmpeg")
OTHER_PACKAGES = (
    "fonts-dejavu-core",
    "fonts-liberation",
    "fonts-noto-cjk",
    "fonts-noto-core",
    "libatomic1",  # Playwright's driver links to it.
    "libvulkan1",  # WebGPU reaches Chromium's SwiftShader through it.
    "qemu-user",  # It plays a processor without VNNI.
    "xauth",
    "xvfb",  # A screen for Blender's interface.
)


def install_system_packages() -> None:
    missing = [name for name in PROGRAMS if shutil.which(name) is None]
    if has_apt():
        apt_install(*missing, *(name for name in HOSTS if shutil.which(name) is None), *OTHER_PACKAGES)
    elif needed := [name for name in missing if name not in BROWSERS]:  # Their tests skip without them.
        sys.exit(f"The tests need {' and '.join(needed)} on PATH. See docs/install.md.")


if __name__ == "__main__":
    install_system_packages()
    pip_install("uv")  # It installs the rest several times faster than pip.
    uv = (program("uv"), "--quiet", "--system-certs")
    run(*uv, "pip", "install", "--python", program("python"), "--editable", ".[dev]")
    restore_gpu_runtime()
    run(program("python"), "-m", "pytest", *sys.argv[1:])
