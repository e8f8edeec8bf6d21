# Chooses the Pythons, installs what the tests need, and builds the wheel.

command -v micromamba >/dev/null || { echo "The checks take their Pythons from micromamba. Install it." >&2; exit 1; }
apt_install git
CAPTIONER_VENV=$work/tools PYTHONPATH=tools python3 -c 'import environment; environment.pip_install("uv")'

# Those that pyproject.toml names, and then each newer one for which the wheels have since appeared.
supported=($(sed -n 's/.*"Programming Language :: Python :: \(3\.[0-9]*\)".*/\1/p' pyproject.toml))
pythons=("${supported[@]}")
dev_python=${supported[-1]}
published=$(conda_forge search "python>=$dev_python" --json | grep -oP '"version": "\K3\.\d+(?=\.\d+")' | sort -uV)
for version in $(tail -n +2 <<<"$published"); do
    if reason=$(resolve "$version" 2>&1); then
        pythons+=("$version")
        # The suite stays behind until Ray and MLX follow, since their tests would skip.
        if resolve "$version" --extra dev; then dev_python=$version; fi
    else
        grep -q "No solution found" <<<"$reason" || { echo "$reason" >&2; exit 1; }
        echo "Python $version is left out: a dependency has no wheel for it."
    fi
done
echo "The main job runs on ${pythons[*]}, and the suite on $dev_python."

run_tests --version
export PATH=$work/dev/bin:$PATH
uv build --wheel --out-dir "$work/dist"
wheel=$(echo "$work"/dist/*.whl)
