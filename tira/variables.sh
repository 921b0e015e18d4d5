# shellcheck shell=sh disable=SC2034
# Sourced by the other scripts: TIRA's variables, under either spelling, and the program to run.
dataset=${inputDataset:-${TIRA_INPUT_DATASET:?is not set, and neither is inputDataset}}
output=${outputDir:-${TIRA_OUTPUT_DIR:?is not set, and neither is outputDir}}

# TIRA's local runner mounts an earlier stage's output here, and sets no variable for it.
if [ -z "${inputRun:-}" ] && [ -d /tira-data/input-run ]; then
    inputRun=/tira-data/input-run
fi

# On a virtual machine, `make demo` has installed it in the checkout.
profiler=$(dirname "$0")/../.venv/bin/pan-profiler
[ -x "$profiler" ] || profiler=pan-profiler
