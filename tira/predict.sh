#!/bin/sh
# Profile $inputDataset into $outputDir, with the model in $inputRun unless the options name one.
set -eu
# shellcheck source=tira/variables.sh
. "$(dirname "$0")/variables.sh"

for argument; do
    case $argument in
    -m* | -r* | --model | --model=*) exec "$profiler" predict -i "$dataset" -o "$output" "$@" ;;
    esac
done
exec "$profiler" predict -i "$dataset" -o "$output" -m "${inputRun:-none}" "$@"
