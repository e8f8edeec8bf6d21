# The int8 graphs with weights within ±64, as x86 without VNNI needs them, on whatever processor this is.

export CAPTIONER_INT8_RANGE=64
export CAPTIONER_MODELS=$(test_models)
download_parakeet
run_tests --quiet tests/backends tests/models tests/alignment/test_aligners.py
try_jobs main captioner
