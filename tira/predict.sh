#!/bin/sh
# Profile $inputDataset into $outputDir, with the model in $inputRun if there is one.
set -eu
# shellcheck source=tira/variables.sh
. "$(dirname "$0")/variables.sh"

exec "$profiler" predict -i "$dataset" -o "$output" -m "${inputRun:-none}" "$@"
