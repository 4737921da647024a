# One image for the driver, the scheduler and the workers. From the top of the repository:
#
#   docker build -f deploy/Dockerfile -t phenoscale:cuda .
#   docker build -f deploy/Dockerfile -t phenoscale:cpu --build-arg FLAVOUR=cpu .
#
# torch's CUDA wheels hold the CUDA libraries, and the node supplies the driver.
ARG FLAVOUR=cuda

FROM python:3.12-slim AS base

FROM base AS cpu
RUN pip install --no-cache-dir --index-url https://download.pytorch.org/whl/cpu torch==2.13.0

FROM base AS cuda
RUN pip install --no-cache-dir torch==2.13.0
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM ${FLAVOUR}
RUN --mount=target=/source pip install --no-cache-dir "/source[gateway]" \
    && useradd --uid 1000 --create-home phenoscale
USER 1000
WORKDIR /home/phenoscale
CMD ["phenoscale", "--help"]
