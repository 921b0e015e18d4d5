#!/bin/sh
# Train on $inputDataset. $outputDir becomes a model, which a later run takes as its $inputRun.
set -eu
# shellcheck source=tira/variables.sh
. "$(dirname "$0")/variables.sh"

exec "$profiler" train -i "$dataset" -o "$output" "$@"
