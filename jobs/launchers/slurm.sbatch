#!/bin/bash
# Runs a job file on a Dask cluster that lives inside one SLURM allocation, with a worker for each task:
#
#   sbatch --mem-per-cpu=2G jobs/launchers/slurm.sbatch jobs/nightly-classifier.toml --date 2027-01-31
#
# Submit it with daskeval's environment active, from a folder that every node sees.
# Ask for memory with --mem-per-cpu or --mem. Neither is set below, as sbatch would then refuse the other.
# Options given to sbatch win over these:
#SBATCH --job-name=daskeval
#SBATCH --ntasks=4
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#SBATCH --output=daskeval-%j.log
set -euo pipefail

private=$(mktemp -d "$PWD/.daskeval-$SLURM_JOB_ID-XXXXXX")
exec 3>"$private/cluster.log"
stop() {
    local status=$?
    set +e
    # The cluster's own log matters only if the run broke.
    ((status == 1)) && cat "$private/cluster.log"
    [[ -v workers ]] && kill "$workers" && wait "$workers"
    [[ -v scheduler ]] && kill "$scheduler" && wait "$scheduler"
    exec 3>&-
    rm -rf "$private"
    exit "$status"
}
trap stop EXIT

# Whoever can talk to a Dask scheduler can run code as you. This one admits only a certificate made for this job.
openssl ecparam -genkey -name prime256v1 -noout -out "$private/key.pem"
openssl req -x509 -new -key "$private/key.pem" -days 30 -subj /CN=daskeval -out "$private/cert.pem"
cluster=(--scheduler-file "$private/scheduler.json"
         --tls-ca-file "$private/cert.pem" --tls-cert "$private/cert.pem" --tls-key "$private/key.pem")
server=(--protocol tls --no-dashboard --dashboard-address 127.0.0.1:0)
export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True DASK_LOGGING__DISTRIBUTED=warning

dask scheduler "${cluster[@]}" "${server[@]}" --host "$(hostname)" --port 0 >&3 2>&3 &
scheduler=$!

# Dask does not see SLURM's limits, so pass them on.
cores=$SLURM_CPUS_PER_TASK
if ((${SLURM_MEM_PER_CPU:-0})); then
    memory=$((cores * SLURM_MEM_PER_CPU))MiB
elif ((${SLURM_MEM_PER_NODE:-0})); then
    # A node's workers share its memory. "2(x3),1" means two tasks on each of three nodes, and one on a fourth.
    most_tasks=$(tr , '\n' <<<"$SLURM_TASKS_PER_NODE" | cut -d '(' -f 1 | sort -n | tail -n 1)
    memory=$((SLURM_MEM_PER_NODE / most_tasks))MiB
else
    memory=auto # as under --mem=0: the cores' share of the node
fi
srun --cpus-per-task "$cores" dask worker "${cluster[@]}" "${server[@]}" \
    --nthreads "$cores" --memory-limit "$memory" --death-timeout 120 >&3 2>&3 &
workers=$!

# The SLURM job ends with daskeval's exit status.
daskeval run "$@" "${cluster[@]}"
