#!/bin/bash
# Runs a job file on a Dask cluster that lives inside one SLURM allocation, with a worker for each task:
#
#   sbatch jobs/launchers/slurm.sbatch jobs/nightly-classifier.toml --date 2027-01-31
#
# Submit it with daskeval's environment active, from a folder that every node sees.
# Options given to sbatch win over these:
#SBATCH --job-name=daskeval
#SBATCH --ntasks=4
#SBATCH --cpus-per-task=4
#SBATCH --mem-per-cpu=2G
#SBATCH --time=01:00:00
#SBATCH --output=daskeval-%j.log
set -euo pipefail

private=$(mktemp -d "$PWD/.daskeval-$SLURM_JOB_ID-XXXXXX")
started=()
stop() {
    for process in "${started[@]}"; do
        kill "$process" 2>/dev/null && wait "$process" || true
    done
    rm -rf "$private"
}
trap stop EXIT

# Whoever can talk to a Dask scheduler can run code as you. This one admits only a certificate made for this job.
openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=daskeval \
    -keyout "$private/key.pem" -out "$private/cert.pem" 2>"$private/openssl.log" || { cat "$private/openssl.log"; exit 1; }
cluster=(--scheduler-file "$private/scheduler.json"
         --tls-ca-file "$private/cert.pem" --tls-cert "$private/cert.pem" --tls-key "$private/key.pem")
server=(--protocol tls --no-dashboard --dashboard-address 127.0.0.1:0)
export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True DASK_LOGGING__DISTRIBUTED=warning

dask scheduler "${cluster[@]}" "${server[@]}" --host "$(hostname)" --port 0 &
started=($!)

# Dask does not see SLURM's limits, so pass them on.
cores=$SLURM_CPUS_PER_TASK
srun --cpus-per-task "$cores" dask worker "${cluster[@]}" "${server[@]}" \
    --nthreads "$cores" --memory-limit "$((cores * SLURM_MEM_PER_CPU))MiB" --death-timeout 120 &
started=($! "${started[@]}")  # workers stop first

# The SLURM job ends with daskeval's exit status.
daskeval run "$@" "${cluster[@]}"
