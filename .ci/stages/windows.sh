# The README's Windows install under Wine, and each kind of job, with spaces and accents in the paths.

apt_install wine wine64 binutils-mingw-w64-x86-64
export LC_ALL=C.UTF-8 WINEPREFIX=$work/wine WINEDEBUG=-all
# No Mono, Gecko or debugger window, and Microsoft's C library in place of Wine's.
export WINEDLLOVERRIDES="mscoree,mshtml=;ucrtbase=n,b;winedbg.exe="
mkdir "$WINEPREFIX"
wineserver --persistent
trap 'wineserver --kill; wineserver --wait' EXIT
wine reg add 'HKCU\Software\Wine' /v Version /d win10 /f >"$work/wine.log" 2>&1 || { cat "$work/wine.log"; exit 1; }

drive=$WINEPREFIX/drive_c
conda_forge create --yes --prefix "$drive/Python" --platform win-64 "python=${supported[-1]}"

# Wine 8 lacks three things that Windows has: a function that _wmi calls, CopyFile2, and ProcessPrng.
rm "$drive/Python/DLLs/_wmi.pyd"
sed -i 's/hasattr(_winapi, "CopyFile2")/False/' "$drive/Python/Lib/shutil.py"
printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$work/prng.def"
x86_64-w64-mingw32-ld --shared --entry 0 "$work/prng.def" -o "$drive/windows/system32/bcryptprimitives.dll"

home="$drive/Zoë Müller"
git clone --quiet "$checkout" "$home/captioner"
# Wine's Python cannot start on a closed or regular file as its streams, so each gets a pipe.
: | wine 'C:\Python\python.exe' 'C:\Zoë Müller\captioner\tools\install.py' 2>&1 | iconv -c -f cp1252

# The models' folder starts empty, so that downloading and converting run on Windows too.
export CAPTIONER_MODELS='C:\Zoë Müller\modèles'
# Windows cannot hold a timeout as long as some machines set.
HF_HUB_ETAG_TIMEOUT=300 TMPDIR=$home try_jobs main,folder,resume,review wine "$home/captioner/.venv/Scripts/captioner.exe"
