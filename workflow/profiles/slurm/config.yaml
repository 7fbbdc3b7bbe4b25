executor: slurm
jobs: 100
retries: 2
rerun-incomplete: true
keep-going: true
# Seconds for a file written on one node to show on another.
latency-wait: 60
default-resources:
  runtime: 240 # minutes
  # slurm_account: my-account
  # slurm_partition: my-partition
# With `device: gpu`, both of these rules ask for a GPU. A run on samples has only `count`.
# set-resources:
#   partition:
#     slurm_partition: my-gpu-partition
#   count:
#     mem_mb: 64000
#     slurm_partition: my-gpu-partition
