# The package resolves from wheels alone on the oldest systems that docs/install.md names.

resolve_on() { resolve "$version" --extra burn --extra serve --python-platform "$1"; }

for version in "${supported[@]}"; do
    resolve_on x86_64-manylinux_2_28
    resolve_on aarch64-manylinux_2_28
    resolve_on x86_64-pc-windows-msvc
    for platform in x86_64-manylinux_2_28 x86_64-pc-windows-msvc; do
        resolve "$version" --extra cuda --python-platform "$platform"
    done
    MACOSX_DEPLOYMENT_TARGET=14.0 resolve_on aarch64-apple-darwin
    # ONNX Runtime left Intel Macs before it had wheels for Python 3.14.
    if [ "${version#3.}" -le 13 ]; then MACOSX_DEPLOYMENT_TARGET=13.0 resolve_on x86_64-apple-darwin; fi
    echo "Python $version resolves on each system."
done
