import os

from hypothesis import HealthCheck, settings

# Tests reach loopback only: no cloud metadata look-ups, and no cluster of the developer's.
os.environ.update(AWS_EC2_METADATA_DISABLED="true", NO_GCE_CHECK="true")
os.environ.pop("DASK_SCHEDULER_ADDRESS", None)

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=30, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
