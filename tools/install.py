"""Installs captioner into .venv in this clone, or into the folder that CAPTIONER_VENV names."""

import argparse

from environment import pip_install, restore_gpu_runtime

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extras", nargs="*", help="any of burn, cuda, mlx, ray and serve")
    extras = parser.parse_args().extras
    pip_install(f".[{','.join(extras)}]" if extras else ".")
    restore_gpu_runtime()
