#!/bin/sh
# Score the predictions in $inputRun against $inputDataset, into $outputDir/evaluation.prototext.
set -eu
# shellcheck source=tira/variables.sh
. "$(dirname "$0")/variables.sh"

exec "$profiler" evaluate -i "${inputRun:?is not set}" -t "$dataset" -o "$output" "$@"
