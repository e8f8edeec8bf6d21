# What the stages share. Everything that they make goes into $work, but for the tests' models.

checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset CAPTIONER_INT8_RANGE CAPTIONER_VENV PYTHONDONTWRITEBYTECODE

# The folder that tests/conftest.py uses, so that each model is downloaded once.
test_models() { echo "${XDG_CACHE_HOME:-$HOME/.cache}/captioner-tests/models${CAPTIONER_INT8_RANGE:-}"; }
export CAPTIONER_MODELS=$(test_models)

uv() { "$work/tools/bin/uv" --quiet --system-certs --no-python-downloads "$@"; }
conda_forge() { micromamba "$@" --quiet --override-channels --channel conda-forge; }
apt_install() { PYTHONPATH=$checkout/tools python3 -c 'import sys, environment as e; e.apt_install(*sys.argv[1:])' "$@"; }

# Prints the path of a Python such as 3.13, which is fetched on first use.
get_python() {
    [ -d "$work/python$1" ] || conda_forge create --yes --prefix "$work/python$1" "python=$1" >&2 || return
    echo "$work/python$1/bin/python"
}

# resolve PYTHON [OPTION...]: fails unless every dependency has a wheel.
resolve() { uv pip compile "$checkout/pyproject.toml" --only-binary :all: --python-version "$@" >/dev/null; }

# The README's second command.
run_tests() { CAPTIONER_VENV=$work/dev "$(get_python "$dev_python")" "$checkout/tools/run_tests.py" "$@"; }

# try_jobs JOBS COMMAND...: runs the command as a user would, and reads what it writes.
try_jobs() { python "$checkout/.ci/jobs.py" "$@"; }

# Parakeet's test skips unless this large model is already there.
download_parakeet() { CAPTIONER_MODELS=$(test_models) captioner models download parakeet; }
