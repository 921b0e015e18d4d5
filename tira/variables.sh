# shellcheck shell=sh disable=SC2034
# Sourced by the other scripts: TIRA's variables, under either spelling, and the program to run.
dataset=${inputDataset:-${TIRA_INPUT_DATASET:?is not set, and neither is inputDataset}}
output=${outputDir:-${TIRA_OUTPUT_DIR:?is not set, and neither is outputDir}}

# On a virtual machine, `make demo` has installed it in the checkout.
profiler=$(dirname "$0")/../.venv/bin/pan-profiler
[ -x "$profiler" ] || profiler=pan-profiler
