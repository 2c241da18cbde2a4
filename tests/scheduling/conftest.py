from tests.storage.servers import gcs, gcs_server, local, moto_port, proxy, root, s3  # noqa: F401
