# A SageMaker training and hosting image: see docs/sagemaker.md. It has been linted, and never built or run.
# CUDA 12 runs on drivers from 525 on. CUDA 13 needs 580, which most of SageMaker's machines lack.
FROM nvidia/cuda:12.8.1-devel-ubuntu22.04 AS build
WORKDIR /source
COPY . .
RUN ./run package /package && tar -C /opt -xf /package/ferry-linux-*.tar.gz

FROM nvidia/cuda:12.8.1-base-ubuntu22.04
# NCCL is for several GPUs, libcurl for spot notices and `ferry import`, rclone for -sync, and Expat for documents.
# Ubuntu withdraws a version when it mends it, so only NCCL, whose newest is for another CUDA, is pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates libcublas-12-8 libcurl4 libnccl2=2.25.1-1+cuda12.8 rclone \
        libexpat1 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/ferry /opt/ferry
ENV PATH=/opt/ferry/bin:$PATH
EXPOSE 8080
LABEL com.amazonaws.sagemaker.capabilities.accept-bind-to-port=true
# SageMaker adds `train` or `serve`. With no shell in between, its SIGTERM reaches ferry.
ENTRYPOINT ["/opt/ferry/bin/ferry"]
