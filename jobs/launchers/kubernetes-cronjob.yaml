# Runs a job every night in one pod. Build docker/Dockerfile, push it, and set `image` and the bucket. Then:
#
#   kubectl create secret generic daskeval-storage --from-env-file=storage.env   # AWS_ACCESS_KEY_ID=... and so on
#   kubectl apply -f jobs/launchers/kubernetes-cronjob.yaml
#
# To use a running Dask cluster, add `--scheduler ADDRESS` to the command.
apiVersion: v1
kind: ConfigMap
metadata:
  name: daskeval-nightly
data:
  job.toml: |
    days = 7

    [evaluate]
    paths = ["s3://your-bucket/clicks/dt={date}"]
    label = "clicked"
    score = "p_champion"
    by = ["country"]
    gate = ["roc_auc >= 0.75"]
    cache = "s3://your-bucket/daskeval/cache"
    output = "s3://your-bucket/daskeval/runs/{date}"
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: daskeval-nightly
spec:
  schedule: "30 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 7200
      # A broken run (exit 1) is tried again. Bad input and verdicts would only come out the same.
      backoffLimit: 2
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes: {containerName: daskeval, operator: In, values: [2, 3, 4]}
          - action: Ignore
            onPodConditions: [{type: DisruptionTarget, status: "True"}]
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: daskeval
              image: daskeval
              command: [daskeval, run, /job/job.toml, --workers, "4", --temp-dir, /tmp]
              envFrom:
                - secretRef: {name: daskeval-storage, optional: true}  # not needed with a workload identity
              resources:
                requests: {cpu: "4", memory: 4Gi}
                limits: {memory: 4Gi}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: job, mountPath: /job, readOnly: true}
                - {name: scratch, mountPath: /tmp}
          volumes:
            - name: job
              configMap: {name: daskeval-nightly}
            - name: scratch
              emptyDir: {}
