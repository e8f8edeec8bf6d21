# Every test, through the README's second command.

download_parakeet
run_tests
