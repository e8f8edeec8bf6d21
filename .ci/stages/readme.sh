# The README's first command in a fresh clone, with Debian's own Python, whose pip refuses to install.

apt_install python3
git clone --quiet "$checkout" "$work/clone"
cd "$work/clone"
command=$(grep -m 1 '^python3 tools/install.py' README.md)
PATH=/usr/bin:/bin bash -c "$command --aligner whisper"
python "$checkout/.ci/captions.py" sample.srt
