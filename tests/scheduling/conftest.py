from tests.storage.servers import (  # noqa: F401
    azure,
    azurite_port,
    gcs,
    gcs_server,
    local,
    moto_port,
    no_azure_settings,
    proxy,
    root,
    s3,
)
