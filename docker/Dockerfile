# One image for scheduler, workers and client. From the project's root:
#   docker build -f docker/Dockerfile -t daskeval .

# Kernels are compiled for a baseline processor, not the builder's, so that they are reused on every machine.
FROM python:3.11-slim AS amd64
ENV NUMBA_CPU_NAME=x86-64-v3
FROM python:3.11-slim AS arm64
ENV NUMBA_CPU_NAME=generic

FROM ${TARGETARCH}
ENV NUMBA_CPU_FEATURES="" NUMBA_CACHE_DIR=/opt/kernels PYTHONUNBUFFERED=1

# bokeh draws Dask's dashboard.
RUN --mount=type=bind,target=/source pip install --no-cache-dir "/source[delta]" bokeh

COPY examples/demo.py docker/compile_kernels.py /opt/daskeval/
# numba reads its cache only where it can also write, and a cluster may run the image under any user id.
# With a read-only root file system, point NUMBA_CACHE_DIR at a writable copy of /opt/kernels.
RUN python /opt/daskeval/compile_kernels.py \
    && chmod -R a+rwX /opt/kernels \
    && useradd --uid 1000 --create-home daskeval \
    && install -d -o daskeval -g daskeval /data

USER 1000:1000
WORKDIR /data
CMD ["daskeval", "--help"]
